package io.tidemark.transforms.sink;

import io.tidemark.transforms.plan.TableReport;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One run in a target's history.
 *
 * @param number that of its commit, or null if it failed
 * @param at when it ended, in ISO 8601
 */
public record PastRun(@Nullable Long number, String runId, String at, List<TableReport> tables) {}
