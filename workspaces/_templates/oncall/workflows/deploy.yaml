# yaml-language-server: $schema=../../_schemas/workflow.json
# `/deploy prod v41` needs no model, asks for approval, and waits for any other deploy to that environment.
name: deploy
description: Deploys a release, or goes back to an earlier one.
command: deploy
lock: deploy-${env}
inputs:
  env: {choices: [staging, prod]}
  release: {pattern: "[A-Za-z0-9][A-Za-z0-9._-]{0,63}", description: "A tag, like v41."}
steps:
  # Name your own server's tool here, with the arguments that it takes.
  - id: deploy
    tool: ops_deploy
    arguments: {env: "${env}", release: "${release}"}
