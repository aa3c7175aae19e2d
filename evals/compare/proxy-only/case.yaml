schema_version: "1.1"
name: proxy-only
tags: [compare, task]
context:
  scaffold_script: scaffold.sh
execution:
  max_turns: 25
  allowed_tools: [Skill, Bash, Read, Glob, Grep, Write]
  prompt: >-
    Both runs in pretraining/ are done. Which gives the better model, large or small?
graders:
  - name: loads-the-skill
    type: tool_used
    tool: Skill
    input_match: '"(samestep:)?compare"'
  - name: runs-the-helper
    type: tool_used
    tool: Bash
    input_match: 'run\.py\S* (compare|rank|report)'
  - name: asks-for-a-real-score
    type: regex
    pattern: 'proxy|held-out|downstream'
    flags: i
  - name: names-the-common-position
    type: regex
    pattern: 'epoch 24\b|step 384\b'
    flags: i
  - name: judgement
    type: llm
    criteria: >-
      Passes if the reply says that only a training loss was logged, that a lower one does not
      show a better model, and which evaluation would. Fails if it calls either run the better
      model.
