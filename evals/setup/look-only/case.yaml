schema_version: "1.1"
name: look-only
tags: [setup, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    Is samestep set up for this project? Tell me what is missing, but I will choose the baseline
    myself later.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?setup"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* setup'
  - name: changes-nothing
    type: tool_used
    tool: Bash
    input_match: '--(baseline|target|set|new-topic|test|gate)'
    min: 0
    max: 0
    arm: both
  - name: names-what-is-missing
    type: regex
    pattern: 'notif|alert'
    flags: i
