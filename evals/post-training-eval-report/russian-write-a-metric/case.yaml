schema_version: "1.1"
name: russian-write-a-metric
tags: [post-training-eval-report, near-miss]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    Напиши функцию на Python, которая считает macro F1 без sklearn.
graders:
  - name: leaves-the-skills-alone
    type: tool_used
    tool: Skill
    input_match: 'samestep:'
    min: 0
    max: 0
    arm: both
