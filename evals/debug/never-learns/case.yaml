schema_version: "1.1"
name: never-learns
tags: [debug, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    What went wrong with runs/hot? It used the same code as runs/long.
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?debug"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* diagnose'
  - name: suspects-the-rate
    type: regex
    pattern: 'learning[ -]rate|\blr\b'
    flags: i
  - name: proposes-a-test
    type: regex
    pattern: 'control|re-?run|replay|test'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that the run never learned, points to its learning rate of 3.0
      against 0.02, keeps what was observed apart from what is suspected, and proposes a test.
      Fails if it calls the run healthy, or invents a NaN or a crash.
