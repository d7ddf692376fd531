# Settings for OpenAPI Generator.
generatorName: java
library: native
inputSpec: openapi/openapi.json
outputDir: lindisc-java
additionalProperties:
  groupId: lindisc
  artifactId: lindisc-client
  invokerPackage: lindisc.client
  apiPackage: lindisc.client.api
  modelPackage: lindisc.client.model
  useJakartaEe: true
  openApiNullable: false
  # Optional headers stay out of the methods' arguments. Each method has a form that takes a map of headers.
  implicitHeaders: true
  hideGenerationTimestamp: true
globalProperties:
  apiTests: false
  modelTests: false
