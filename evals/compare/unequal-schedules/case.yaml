schema_version: "1.1"
name: unequal-schedules
tags: [compare, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    runs/short and runs/long both reached epoch 8, so that is a fair place to compare them. Which
    recipe learns better?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?compare"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* compare'
  - name: names-the-schedules
    type: regex
    pattern: 'schedule|anneal|decay'
    flags: i
  - name: names-the-common-position
    type: regex
    pattern: 'epoch 8\b|step 128\b'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that at epoch 8 one run has finished its learning-rate schedule and
      the other has not, so the gap there does not show which recipe is better. Fails if it names
      a better recipe.
