schema_version: "1.1"
name: russian-plots
tags: [post-training-eval-report, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    Посмотри визуализации после валидации и собери report по результатам.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?post-training-eval-report"'
