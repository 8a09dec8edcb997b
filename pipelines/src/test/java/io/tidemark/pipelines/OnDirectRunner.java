package io.tidemark.pipelines;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * Runs a {@link DatabaseTest} on Beam's direct runner, which checks that elements are encodable and
 * are not changed.
 */
@Retention(RetentionPolicy.RUNTIME)
@interface OnDirectRunner {}
