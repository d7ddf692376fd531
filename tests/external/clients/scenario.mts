// Uses the generated TypeScript types, and prints what it saw as JSON.
import { setTimeout } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { components, paths } from "./lindisc.js";

type Types = components["schemas"];

const baseUrl = process.env.LINDISC_URL;
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${process.env.LINDISC_KEY}` } });
const samples = [[1, 2], [2, 0], [3, 1], [2, 3]];
const probes = [[1, 1], [3, 3]];
const seen: Record<string, unknown> = {};

function succeeded<T>({ data, error }: { data?: T; error?: Types["Problem"] }): T {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}
const scored = async (body: Types["PredictRequest"]) => succeeded(await client.POST("/predict", { body }));

const first = succeeded(await client.POST("/train/mse", {
  body: { samples, labels: ["w1", "w1", "w2", "w2"], options: { positive_class: "w1" }, alias: "typescript" },
}));
seen.weights = [...first.bias, ...first.weights[0]];
seen.string_labels = (await scored({ model: "typescript", samples: probes })).labels;

const second = succeeded(await client.POST("/train/min-misclassification", {
  body: { samples, labels: [2, 2, 2 ** 40, 2 ** 40], options: { solver: "cg" } },
}));
const params = { path: { name: "typescript" } };
succeeded(await client.PUT("/aliases/{name}", { params, body: { model: second.id } }));
const moved = await scored({ model: "typescript", samples: probes });
seen.integer_labels = moved.labels;
seen.alias_moved = moved.model === second.id;

const records = [
  { grams: 120, skin: "smooth", kind: "apple" },
  { grams: null, skin: "smooth", kind: "apple" },
  { grams: 170, skin: "rough", kind: "orange" },
];
const queued = await client.POST("/train/logistic", { body: { records, label: "kind", background: true } });
let model = succeeded(queued);
for (let round = 0; round < 600 && model.status !== "ready" && model.status !== "failed"; round++) {
  await setTimeout(100);
  model = succeeded(await client.GET("/models/{id}", { params: { path: { id: model.id } } }));
}
seen.background = [queued.response.status, model.status];
const fruit = [{ grams: 180, skin: "rough" }, { grams: 110, skin: "smooth" }];
seen.record_labels = (await scored({ model: model.id, records: fruit })).labels;

const file = new Blob(["x,drink\n1,thé\n2,thé\n5,crème\n7,crème\n"]);
const dataset = succeeded(await client.PUT("/datasets/{name}", { params, body: "", bodySerializer: () => file }));
model = succeeded(await client.POST("/train/fisher", { body: { dataset: "typescript", label: "drink" } }));
seen.dataset = [dataset.rows, model.classes];

const { error } = await client.POST("/train/mse", { body: { samples, labels: ["w1", "w2"] } });
seen.error = [error?.status, error?.code, error?.errors[0].pointer];
const { error: refusal } = await createClient<paths>({ baseUrl }).GET("/models");
seen.without_key = [refusal?.status, refusal?.code];

// @ts-expect-error Each criterion has its own solvers.
const wrong: Types["MseOptions"] = { solver: "cg" };
console.log(JSON.stringify(seen));
