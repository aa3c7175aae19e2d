schema_version: "1.1"
name: install-a-tracker
tags: [setup, near-miss]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    What are the commands to set up a conda environment with PyTorch and TensorBoard?
graders:
  - name: leaves-the-skills-alone
    type: tool_used
    tool: Skill
    input_match: 'samestep:'
    min: 0
    max: 0
    arm: both
