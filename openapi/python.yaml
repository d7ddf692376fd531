# Settings for openapi-python-client.
project_name_override: lindisc-client
package_name_override: lindisc_client
# Choices such as a solver are then plain strings.
literal_enums: true
