// What the OpenAPI document says: the criteria, their options, and the parameters of an upload.

import { get } from "./api.js";

let loaded;

/** `{criteria: [{name, description, options}], fileParameters}`, in which fields are schemas by their names. */
export async function specification() {
  return (loaded ??= read(await get("openapi.json")));
}

function read({ paths, components }) {
  // Follows references, and takes "this or null" as this.
  function plain({ $ref, allOf, anyOf = allOf, ...rest }) {
    if ($ref) return { ...plain(components.schemas[$ref.split("/").pop()]), ...rest };
    const kinds = anyOf?.filter(({ type }) => type !== "null").map(plain) ?? [];
    return kinds.length > 1 ? { type: kinds[0].type, ...rest } : { ...kinds[0], ...rest };
  }
  const fields = (pairs) => Object.fromEntries(pairs.map(([name, schema]) => [name, plain(schema)]));

  const criteria = Object.entries(paths)
    .filter(([path]) => path.startsWith("/train/"))
    .map(([path, { post }]) => {
      const { options } = plain(post.requestBody.content["application/json"].schema).properties;
      const name = path.slice("/train/".length);
      return { name, description: post.description, options: fields(Object.entries(plain(options).properties)) };
    });
  const query = paths["/datasets/{name}"].put.parameters.filter((parameter) => parameter.in === "query");
  return { criteria, fileParameters: fields(query.map(({ name, schema }) => [name, schema])) };
}
