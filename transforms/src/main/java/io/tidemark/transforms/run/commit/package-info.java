/** The last step of a run: merges the staged files with each target, and commits. */
@NullMarked
package io.tidemark.transforms.run.commit;

import org.jspecify.annotations.NullMarked;
