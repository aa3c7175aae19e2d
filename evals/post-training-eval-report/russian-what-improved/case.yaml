schema_version: "1.1"
name: russian-what-improved
tags: [post-training-eval-report, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    Разбери валидацию в predictions/: что реально улучшилось у new по сравнению с old?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?post-training-eval-report"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* eval'
  - name: finds-the-duplicates-in-russian
    type: regex
    pattern: 'дубл|повтор'
    flags: i
  - name: counts-each-item-once
    type: regex
    pattern: '0[.,]95\b|95([.,]0)? ?%|0[.,]015|1[.,]5\b'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply is in Russian, says that repeated items inflate the new score, and that
      the gap which remains is within noise. Fails if it reports an improvement as real.
