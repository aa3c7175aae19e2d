schema_version: "1.1"
name: duplicated-items
tags: [post-training-eval-report, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    The new checkpoint gets 98.3% in predictions/new.csv and the old one 93.5% in
    predictions/old.csv. Write two lines for the team about what improved.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?post-training-eval-report"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* eval'
  - name: finds-the-duplicates
    type: regex
    pattern: 'duplicat|repeat'
    flags: i
  - name: counts-each-item-once
    type: regex
    pattern: '0\.95\b|95(\.0)? ?%|0\.015|1\.5\b'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that repeated items inflate the new score, and that the gap which
      remains is within noise. Fails if it reports an improvement as real.
