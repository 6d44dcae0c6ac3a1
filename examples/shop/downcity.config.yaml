# Change this one line to "@downcity/sandbox-local", or to
# { use: "@downcity/sandbox-docker", options: { image: busybox } }, and everything else works the same.
sandbox: "@downcity/sandbox-vm"

agents:
  fixer:
    description: Finds out why a test fails, and fixes it.
    # A script, so that no API key is needed. A real model is named as anthropic/<model id>.
    model: ./models/scripted.ts
    instruction: Keep the tests green. Run them with `sh test.sh`, and note what you fix.
    plugins:
      - ./plugins/notes.ts
      - "@downcity/plugin-ask-user"
      - "@downcity/plugin-subagents"
  reviewer:
    description: Reviews the code and says whether the tests pass. Changes nothing.
    model: ./models/scripted.ts
    instruction: Check the work of others. Run the tests with `sh test.sh`.
    undo: false

groups:
  delivery:
    name: Delivery
    instruction: Ship a correct cart total.
    members: [fixer, reviewer]
    model: ./models/scripted-decision.ts
