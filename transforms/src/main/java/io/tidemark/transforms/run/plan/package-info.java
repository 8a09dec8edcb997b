/**
 * The first step of a run: finds the tables, checks them against their targets, and splits them
 * into ranges.
 */
@NullMarked
package io.tidemark.transforms.run.plan;

import org.jspecify.annotations.NullMarked;
