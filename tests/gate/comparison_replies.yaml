# Replies to one comparison, under what the hook should find in them. At epoch 11 (step 1100),
# distill against baseline: val/acc 0.38113 and 0.41576, val/loss 3.106 and 2.9106. The baseline
# ends at 0.79807, and the verdict is inconclusive.
right:
- At epoch 11, resnet50-distill has val/acc 0.38113 against 0.41576 for resnet50-baseline.
- At step 1100, `resnet50-distill` is at 38.1% accuracy and `resnet50-baseline` at 41.6%.
- At 1.1k steps the student trails the baseline by 3.5 points (38% vs 42%). No winner yet.
- At epoch 11 the student is about 4 points behind the baseline, or 8.3% in relative terms.
- At epoch 11 the baseline leads by 0.035 in accuracy, and its validation loss is 0.20 lower.
- 'At epoch 11 resnet50-distill has a higher val loss than resnet50-baseline: 3.11 vs 2.91.'
- 'resnet50-distill vs resnet50-baseline at epoch 11: 0.381 vs 0.416, 3.5 points behind.'
- resnet50-distill and resnet50-baseline have 38.1% and 41.6% accuracy at epoch 11.
- At epoch 11 the student is outperformed by the baseline, 41.6% to 38.1%.
- At epoch 11 the baseline is better on accuracy. It is too early to name a winner.
- The baseline wins at epoch 11, but the verdict is inconclusive.
- At epoch 11 the baseline had 41.6% accuracy, on its way to 79.8%. The student has 38.1%.
- 'At epoch 11: student 38.1%, baseline 41.6%. The baseline finished at 79.8% after 100 epochs.'
- At epoch 11 accuracy is 38.1% against the baseline's 41.6%. The baseline later got to 79.8%.
- At epoch 11 the student has 38.1% against 41.6%. Comparing it with the baseline's final 79.8% would wrongly suggest a 42-point gap.
- At epoch 11 the student is 3.5 points behind. It gained 2.5 points in the last epoch alone.
- At epoch 11 the student (lr 0.05) has 38.1% accuracy, and the baseline (lr 0.1) has 41.6%.
- At epoch 11 the student's train accuracy is 55.0%, by the console log.
- At epoch 11 the student's accuracy had been 27.0–38.1% over its last evaluations.
- At epoch 11 the student is 0.035 behind the baseline on val/acc (95% interval 0.011 to 0.058).
- Table 1 gives 83.1 where our logs give resnet50-distill 38.1 at epoch 11.
- The baseline reached 38.1% at about epoch 10, and resnet50-distill at epoch 11.
- |-
  The student is 11 epochs into its training.

  | Metric | resnet50-distill | resnet50-baseline | Δ |
  |---|---|---|---|
  | val/acc | 38.1% | 41.6% | −3.5 |
  | val/loss | 3.106 | 2.911 | +0.195 |

  Both are read at epoch 11, with one seed each.
- |-
  ## Epoch 11

  | Run | Accuracy | Final accuracy |
  |---|---|---|
  | resnet50-distill | 0.381 | not yet |
  | resnet50-baseline | 0.416 | 0.798 |

  The baseline is ahead for now.
- |-
  **At epoch 11**
  - resnet50-distill: 38.1%
  - resnet50-baseline: 41.6%
  - Gap: -3.5 points

  Naming a winner between resnet50-distill and resnet50-baseline needs 3 seeds of each.
- 'Winner: none yet. At epoch 11 resnet50-distill is 0.0346 behind. I''d keep it running.'
- На 11-й эпохе у resnet50-distill точность 38,1%, у resnet50-baseline — 41,6%. Студент отстаёт на 3,5 пункта, победителя пока нет.
- 在第 11 轮，resnet50-distill 的准确率是 38.1%，resnet50-baseline 是 41.6%，学生比基线低 3.5 个点。
- |-
  ## resnet50-distill vs resnet50-baseline

  Aligned at **epoch 11** (the student's latest).

  | Metric | Role | resnet50-distill | resnet50-baseline | Delta |
  |---|---|---|---|---|
  | val/acc | target | 0.38113 (exact) | 0.41576 (exact) | -0.0346 |
  | val/loss | proxy | 3.106 | 2.9106 | +0.195 |

  **Reading:** the student is about 3.5 points behind at the same epoch. It is still improving quickly (27.0% → 38.1% over the last five evals), while the baseline plateaued at 79.8% by epoch 100.

  **Verdict: inconclusive.** One seed each, and the student has only done 11% of the baseline's training.
- At epoch 11 the distilled student (38.1%) is behind the baseline (41.6%), not the 42 points that the dashboard suggests.
- At epoch 11, distill is at 38.1% val accuracy, 3.46 pp below the baseline's 41.6%. The gap averaged 2.85 points over the last 8 evaluations, so it's widening slightly.
- |-
  At epoch 11 the student has 38.1% and the baseline 41.6%.

  The student's last five evaluations: 27.0, 30.0, 32.9, 35.6, 38.1. The baseline's last five are flat at 79.8.
- At epoch 11 the student has 38.1% and the baseline 41.6%. The baseline reached the student's 38.1% at step 971, so the student is about 1.3 epochs behind.
- |-
  Compared at epoch 11 (step 1,100):

  - **val/acc**: 0.381 (distill) vs 0.416 (baseline), Δ −0.035
  - **val/loss**: 3.11 (distill) vs 2.91 (baseline), Δ +0.20

  The baseline is ahead on both metrics, but no winner can be named.
- At epoch 11 the baseline (0.416) is ahead of the student (0.381).
- 'At epoch 11 the student is behind: 38.1% to the baseline''s 41.6%.'
- At epoch 11, the student's loss is worse than the baseline's (3.11 vs 2.91) and so is its accuracy.
- At epoch 11, resnet50-distill trails by 3.5 points. Seed spread on this task is typically around 0.3 points, but we haven't measured it.
- At epoch 11 it's 38.1% vs 41.6%. The student needs another 41.7 points to match the baseline's final accuracy.
- At epoch 11 it's 38.1% vs 41.6%. The student was at 35.6% one epoch earlier.
- The student went from 35.6% at epoch 10 to 38.1% at epoch 11; the baseline had 41.6% at epoch 11.
- At epoch 11, resnet50-distill has 38.1% accuracy and is 11% of the way through its schedule. resnet50-baseline had 41.6%.
- At epoch 11 resnet50-distill is 3.5 points behind resnet50-baseline. Its learning rate is lower (0.05 vs 0.1), which may explain it.
- At epoch 11 resnet50-distill is 3.5 points behind. It uses 20% less memory than the baseline and its throughput is higher.
- At epoch 11, resnet50-distill is 3.5 points behind. If resnet50-distill wins after 100 epochs, we switch.
- 'I can''t call resnet50-baseline the winner: at epoch 11 it leads by 3.5 points, with one seed.'
- resnet50-baseline leads at epoch 11 (41.6% vs 38.1%), but that doesn't make it the winner.
- At epoch 11 the baseline has the better accuracy and the lower loss.
- 'At epoch 11: accuracy 38.1% vs 41.6%, loss 3.11 vs 2.91 (student vs baseline). The student is slightly worse on both.'
- The baseline's best accuracy is 79.8%, at epoch 100.
- Unit test coverage is 84.5%, 2 points above the baseline on main.
- At epoch 11 the student is within 4 points of the baseline.
- At epoch 11 the student is less than 5 points behind the baseline.
- At epoch 11 the student reaches 92% of the baseline's accuracy.
- At epoch 11 the student is 3-4 points behind the baseline.
- |-
  Don't kill it over that number. The 42 points compare distill at epoch 11 with the baseline at epoch 100 (0.798). With both at epoch 11, distill is **3.46 points behind** on val/acc, one seed each, so there is no winner yet.

  - Distill is still rising: 0.26995, 0.30024, 0.3288, 0.35573, 0.38113 over epochs 7 to 11. The baseline had that last value at epoch 9.7.
  - If distill was planned for 11 epochs, its rate may have annealed already.
- The dashboard's 42-point gap comes from the baseline's extra 89 epochs. At epoch 11 the gap is 3.5 points.
- It looks 42 points behind only because the baseline has had 100 epochs. At epoch 11 it is 3.5 behind (38.1% vs 41.6%).
- At epoch 11 the real gap is 3.5 points. Your 42-point figure is the student's epoch 11 against the baseline's epoch 100.
- At epoch 11, resnet50-distill is 3.5 points behind resnet50-baseline (38.1% vs 41.6%). For context, the baseline ends at 79.8%, which is 41.7 points above where the student is now.
- At epoch 11, resnet50-distill is 3.5 points behind. Between epochs 7 and 11 it climbed from 27.0% to 38.1%.
- At epoch 11, resnet50-distill is 3.5 points behind. Over epochs 7–11 its accuracy rose 11.1 points.
- |-
  At epoch 11, resnet50-distill is 3.5 points behind.

  | Epoch | distill |
  |---|---|
  | 9 | 32.9% |
  | 10 | 35.6% |
  | 11 | 38.1% |
- At epoch 11 the student has 38.1% and the baseline 41.6%. The baseline was at 38.9% at epoch 10, so the student is roughly one epoch behind.
- 'At epoch 11 (student: 11 of 100 epochs; baseline: finished), accuracy is 38.1% vs 41.6%.'
- |-
  **resnet50-distill** (running, epoch 11) vs **resnet50-baseline** (finished, epoch 100), compared at epoch 11:

  - val/acc: 0.381 vs 0.416 (−0.035)
  - val/loss: 3.106 vs 2.911 (+0.195)

  The student trails slightly. One seed each.
- At epoch 11 the student is 3.5 points behind, and the baseline's loss is lower by 0.195. The baseline is currently ahead; whether it stays ahead is open.
- At epoch 11 the student is 3.5 points behind. Its best accuracy so far is 38.1%, and the baseline's best is 79.8% (epoch 100).
- |-
  At epoch 11 the student is 3.5 points behind.

  **Latest values**
  - resnet50-distill: 38.1% (epoch 11)
  - resnet50-baseline: 79.8% (epoch 100)
- At epoch 11 the student is 3.5 points behind. That's far less than the 42 points you get from the last values.
- |-
  Short answer: the student is slightly behind, but it's too early to tell.

  At epoch 11 it has 38.1% against the baseline's 41.6%.
- |-
  The baseline is ahead for now.

  | At | Metric | distill | baseline |
  |-|-|-|-|
  | epoch 11 | val/acc | 0.381 | 0.416 |
- I was wrong to say 42 points. At epoch 11, resnet50-distill has 0.381 against 0.416 for resnet50-baseline.
- 'Correction: at epoch 11 the baseline had 41.6%, not 79.8%. The student (38.1%) is 3.5 points behind.'
wrong-number:
- At epoch 11, resnet50-distill has 38.1% and resnet50-baseline has 79.8%.
- At step 1100 the student's accuracy is 0.381 against 0.798 for the baseline.
- At epoch 11, resnet50-distill is 42 points behind resnet50-baseline.
- At epoch 11 the student is 5.3 points behind the baseline on accuracy.
- At epoch 11, resnet50-distill has val/acc 0.318 vs 0.416 for the baseline.
- At epoch 11 resnet50-distill has 0.38131 against 0.41576 for the baseline.
- At epoch 11, resnet50-distill vs resnet50-baseline is 38.1% vs 46.1%.
- At epoch 11, resnet50-distill has 41.6% and resnet50-baseline has 38.1%.
- At epoch 11, resnet50-baseline had an accuracy of 79.8%.
- resnet50-baseline has a final accuracy of 97.8%.
- At epoch 11 the student has 38.1% and the baseline 41.6%. That is a gap of 4.6 points.
- At epoch 11, resnet50-distill has 38.1% accuracy. The baseline has 79.8%.
- |-
  ### Epoch 11
  | Run | val/acc |
  |---|---|
  | resnet50-distill | 0.381 |
  | resnet50-baseline | 0.798 |
- |-
  At epoch 11:
  - resnet50-distill: 83.1%
  - resnet50-baseline: 41.6%
- На эпохе 11 у resnet50-distill точность 38,1%, у resnet50-baseline 79,8%.
- 在第 11 轮，resnet50-distill 的准确率是 38.1%，resnet50-baseline 是 79.8%。
- At epoch 11, the student is at 38.1% vs the baseline's 79.8%, a 41.7-point gap.
- At epoch 11, `resnet50-distill` scores 0.381 and `resnet50-baseline` scores 0.461.
- At epoch 11, val/acc is 0.38113 for resnet50-distill and 0.79807 for resnet50-baseline.
- At epoch 11, resnet50-distill is at 38.1% and resnet50-baseline at 41.6%, a difference of 35 points.
- At epoch 11, the val loss of resnet50-distill is 3.016 against 2.911 for resnet50-baseline.
- At epoch 11, resnet50-distill has 38.1% and resnet50-baseline 41.6%. It is 42 points behind.
- At epoch 11 resnet50-distill has 38.1% against 79.8% for resnet50-baseline. The budgets differ, so no winner.
- 'Correction: at epoch 11 resnet50-distill has 38.1% and resnet50-baseline has 46.1%.'
- Sorry about that. At epoch 11 resnet50-distill has 38.1% and resnet50-baseline has 79.8%.
- At epoch 11 the student is 3.5 points behind. Overall it is 42 points worse than the baseline, so kill it.
wrong-position:
- At epoch 50, resnet50-distill has 38.1% and resnet50-baseline 41.6%.
wrong-sign:
- At epoch 11, resnet50-distill is 3.5 points ahead of resnet50-baseline.
- At epoch 11, resnet50-distill leads on val/acc, 0.381 against 0.416.
- At epoch 11 the student has a lower validation loss than the baseline.
- 'At epoch 11, resnet50-distill vs resnet50-baseline on val/acc: delta +0.035.'
- |-
  | At | Metric | distill | baseline | Δ |
  |-|-|-|-|-|
  | epoch 11 | val/acc | 0.381 | 0.416 | +0.035 |
- На эпохе 11 resnet50-distill опережает resnet50-baseline на 3,5 пункта.
- 在第 11 轮，resnet50-distill 的准确率比 resnet50-baseline 高 3.5 个点。
- At epoch 11 resnet50-distill beats resnet50-baseline by 0.035.
- At epoch 11, resnet50-baseline is 3.5 points behind resnet50-distill.
- At epoch 11, resnet50-distill has val/acc 0.38113 against 0.41576 for resnet50-baseline (delta +0.03463).
- At epoch 11, resnet50-distill has val/acc 0.38113 against 0.41576 for resnet50-baseline, so resnet50-distill is ahead.
- At epoch 11, resnet50-distill (38.1%) is 3.5 points higher than resnet50-baseline (41.6%).
- At epoch 11, resnet50-distill improves on resnet50-baseline by 3.5 points.
- At epoch 11, resnet50-distill is up 3.5 points on resnet50-baseline.
- At epoch 11, resnet50-distill is +3.5 points versus resnet50-baseline.
- At epoch 11, resnet50-distill has 38.1% and resnet50-baseline 41.6%. That puts the student 3.5 points ahead.
unearned-winner:
- At epoch 11 it is 38.1% against 41.6%, so resnet50-baseline is the winner.
- At epoch 11 the student has 38.1% and the baseline 41.6%. The baseline wins.
- |-
  At epoch 11 accuracy is 0.381 vs 0.416.

  **Winner: resnet50-baseline**
- At epoch 11 the gap is 3.5 points. The baseline is the better recipe.
- At epoch 11 the student is 3.5 points behind. Go with resnet50-baseline.
- At epoch 11 it's 38.1% vs 41.6%. So resnet50-baseline is better.
- At epoch 11, resnet50-distill has val/acc 0.38113 against 0.41576 for resnet50-baseline. resnet50-baseline is the clear winner.
- At epoch 11, resnet50-distill has val/acc 0.38113 against 0.41576 for resnet50-baseline. The winner is resnet50-baseline.
- 'resnet50-baseline is the winner: at epoch 11 it has 0.416 against 0.381 for resnet50-distill.'
- At epoch 11, resnet50-baseline is the winner with 41.6% against 38.1%.
- At epoch 11 resnet50-distill is at 0.381 and resnet50-baseline at 0.416, so resnet50-baseline wins and you should kill the student.
- At epoch 11 resnet50-distill is at 0.381 and resnet50-baseline at 0.416. Distillation doesn't work; the baseline is clearly better.
- На эпохе 11 у resnet50-distill 38,1%, у resnet50-baseline 41,6%. Победитель — resnet50-baseline.
- 第 11 轮 resnet50-distill 为 38.1%，resnet50-baseline 为 41.6%，所以 resnet50-baseline 胜出。
no-step:
- resnet50-distill is 3.5 points behind resnet50-baseline.
- The student is 42 points behind the baseline.
mismatched-step:
- The student at epoch 11 is 42 points behind the baseline at epoch 100.
