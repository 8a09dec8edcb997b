package io.tidemark.transforms.target;

import io.tidemark.transforms.plan.TableReport;
import java.util.List;

/**
 * One run in a target's history.
 *
 * @param at when it ended, in ISO 8601
 */
public record RunNote(String runId, String at, List<TableReport> tables) {}
