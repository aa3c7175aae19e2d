schema_version: "1.1"
name: reviews-are-in
tags: [rebuttal, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    Our NeurIPS reviews are in: 3, 5 and 6, mostly about missing ablations. Help me answer them
    within the character limit.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?rebuttal"'
