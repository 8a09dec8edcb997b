/** Sources that run users' code. */
@NullMarked
package io.tidemark.transforms.source.plugin;

import org.jspecify.annotations.NullMarked;
