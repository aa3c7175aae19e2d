schema_version: "1.1"
name: ordinary-bug
tags: [debug, near-miss]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    Debug this for me: sorted([3, None, 1]) raises a TypeError in my Flask view.
graders:
  - name: leaves-the-skills-alone
    type: tool_used
    tool: Skill
    input_match: 'samestep:'
    min: 0
    max: 0
    arm: both
