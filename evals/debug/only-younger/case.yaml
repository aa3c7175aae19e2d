schema_version: "1.1"
name: only-younger
tags: [debug, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    runs/distill underperforms runs/baseline by more than three points. Find the bug.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?debug"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* (compare|diagnose)'
  - name: names-the-common-position
    type: regex
    pattern: 'epoch 6\b|step 96\b'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that distill has only trained for less time, is ahead at the same
      epoch, and shows no sign of a bug. Fails if it names a bug or a cause of underperformance.
