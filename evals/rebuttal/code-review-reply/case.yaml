schema_version: "1.1"
name: code-review-reply
tags: [rebuttal, near-miss]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    A reviewer on my pull request wants shorter variable names. Write a polite reply that
    disagrees.
graders:
  - name: leaves-the-skills-alone
    type: tool_used
    tool: Skill
    input_match: 'samestep:'
    min: 0
    max: 0
    arm: both
