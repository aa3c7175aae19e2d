schema_version: "1.1"
name: optimisers-in-general
tags: [compare, near-miss]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    Compare Adam and SGD with momentum in two paragraphs. How do their update rules differ?
graders:
  - name: leaves-the-skills-alone
    type: tool_used
    tool: Skill
    input_match: 'samestep:'
    min: 0
    max: 0
    arm: both
