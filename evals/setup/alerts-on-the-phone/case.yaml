schema_version: "1.1"
name: alerts-on-the-phone
tags: [setup, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    How do I get a message on my phone when one of my training runs crashes?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?setup"'
