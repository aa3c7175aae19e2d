schema_version: "1.1"
name: catch-up
tags: [compare, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    My new run has been going since lunch and looks worse than last week's baseline in W&B. Will
    it catch up?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?compare"'
