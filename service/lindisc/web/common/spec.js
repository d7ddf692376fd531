// What the OpenAPI document says: the criteria and their options, the encodings, and the parameters of a file.

import { get } from "./api.js";

/** The criterion that chooses encodings and pairs for itself, and always measures itself on held-out rows. */
export const AUTO = "auto";

let loaded;

/**
 * `{criteria: [{name, description, options}], encodings, dialects, fileParameters}`. Fields are schemas by their names,
 * and `encodings` gives the kind of cell that each one reads.
 */
export async function specification(options) {
  return (loaded ??= read(await get("openapi.json", options)));
}

function read({ paths, components }) {
  // Follows references, and takes "this or null" as this.
  function plain({ $ref, allOf, anyOf = allOf, ...rest }) {
    if ($ref) return { ...plain(components.schemas[$ref.split("/").pop()]), ...rest };
    const kinds = anyOf?.filter(({ type }) => type !== "null").map(plain) ?? [];
    return kinds.length > 1 ? { type: kinds[0].type, ...rest } : { ...kinds[0], ...rest };
  }
  const fields = (pairs) => Object.fromEntries(pairs.map(([name, schema]) => [name, plain(schema)]));
  const bodyOf = ({ post }) => plain(post.requestBody.content["application/json"].schema).properties;
  const queryOf = ({ parameters }) =>
    fields(parameters.filter((parameter) => parameter.in === "query").map(({ name, schema }) => [name, schema]));

  const criteria = Object.entries(paths)
    .filter(([path]) => path.startsWith("/train/"))
    .map(([path, route]) => ({
      name: path.slice("/train/".length),
      description: route.post.description,
      options: fields(Object.entries(plain(bodyOf(route).options).properties)),
    }));
  // The page gives a file's name itself.
  const fileParameters = queryOf(paths["/datasets/{name}"].put);
  delete fileParameters.file_name;
  return {
    criteria: criteria.toSorted((a, b) => (b.name === AUTO) - (a.name === AUTO)),
    encodings: components.schemas.Encoding["x-reads"],
    dialects: queryOf(paths["/models/{id}/export"].get).dialect.enum,
    fileParameters,
  };
}
