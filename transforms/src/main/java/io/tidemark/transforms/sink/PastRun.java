package io.tidemark.transforms.sink;

import io.tidemark.transforms.plan.TableReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One run in a target's history.
 *
 * @param number the number of the run's commit, or null if the run failed
 * @param at when it ended, in ISO 8601
 */
public record PastRun(@Nullable Long number, String runId, String at, List<TableReport> tables) {}
