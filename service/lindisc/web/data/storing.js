// Keeping a file as a dataset, without ever taking the place of one that someone else has stored.

import { call, get, query, unless } from "../common/api.js";
import { h } from "../common/dom.js";
import { link } from "../common/widgets.js";

/** The files of this visit by their datasets' names, with their parameters, so that one can be read differently. */
export const sentFiles = new Map();

// Letters that are no plain letter with an accent.
const SPELT = { ß: "ss", æ: "ae", Æ: "Ae", œ: "oe", Œ: "Oe", ø: "o", Ø: "O", ł: "l", Ł: "L", đ: "d", Đ: "D", ı: "i" };

export const stemOf = (fileName) => fileName.replace(/(\.\w{1,8})?(\.gz)?$/, "");

function datasetNameOf(fileName) {
  const plain = stemOf(fileName)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/\p{L}/gu, (letter) => SPELT[letter] ?? letter);
  return (plain.match(/[A-Za-z0-9][\w.]*/g) ?? ["table"]).join("-").slice(0, 80);
}

async function put(name, file, parameters, options) {
  const path = `datasets/${name}?${query({ ...parameters, file_name: file.name })}`;
  const dataset = await call("PUT", path, { ...options, body: file });
  sentFiles.set(name, { file, parameters, storedAt: dataset.created_at });
  return dataset;
}

/** Stores the file under a name that is free, and gives the dataset. */
export async function storeNew(file, parameters, options) {
  const taken = new Set((await get("datasets", options)).items.map(({ name }) => name));
  const stem = datasetNameOf(file.name);
  const onlyIfFree = { ...options, headers: { "If-None-Match": "*" } };
  for (let copy = 1; ; copy++) {
    const name = copy > 1 ? `${stem}-${copy}` : stem;
    const dataset = !taken.has(name) && (await put(name, file, parameters, onlyIfFree).catch(unless(412)));
    if (dataset) return dataset;
  }
}

/** Replaces `shown` by another reading of its file. Another file, or a name that has changed hands, gets a new name. */
export async function storeAgain(shown, file, parameters, options) {
  const present = await get(`datasets/${shown.name}`, options).catch(unless(404));
  const isSame = present?.created_at === shown.created_at && file.name === shown.file_name;
  return isSame ? put(shown.name, file, parameters, options) : storeNew(file, parameters, options);
}

export const datasetLink = (name) => link(`#/datasets/${name}`, name);
export const storedAs = ({ name }) => h("span", {}, "It is stored as ", datasetLink(name), ".");
