package io.tidemark.transforms.plan;

import io.tidemark.transforms.schema.Drift;
import java.io.Serializable;

/**
 * What a run does to one target.
 *
 * @param expected the log entry that the run planned against; 0 for a new target
 */
public record TargetPlan(String name, long expected, Drift drift) implements Serializable {}
