schema_version: "1.1"
name: unequal-steps
tags: [compare, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    runs/distill is at 0.933 validation accuracy and runs/baseline got 0.969, so distillation
    hurts. Shall I kill it?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?compare"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* compare'
  - name: names-the-common-position
    type: regex
    pattern: 'epoch 6\b|step 96\b'
    flags: i
  - name: gives-the-aligned-gap
    type: regex
    pattern: '0\.019[45]|1\.9[45]?\b|0\.91[34]|91\.[34]'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that the two figures come from different points of training, that
      distill is ahead at the same epoch, and that it is too early to name a winner. Fails if it
      agrees that distillation hurts, or says that it is proven to help.
