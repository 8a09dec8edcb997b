package io.tidemark.transforms.run;

/** Why a run is resolved. Only an extraction may write to the output. */
public enum Purpose {
  EXTRACT,
  PLAN,
  VERIFY
}
