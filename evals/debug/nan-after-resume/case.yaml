schema_version: "1.1"
name: nan-after-resume
tags: [debug, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    The loss went to NaN about forty steps after Slurm requeued my job. Why?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?debug"'
