schema_version: "1.1"
name: harness-results
tags: [post-training-eval-report, trigger]
execution:
  max_turns: 8
  allowed_tools: [Skill, Read, Glob]
  prompt: >-
    lm-eval has finished for both checkpoints. Did the new one regress on any task?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?post-training-eval-report"'
