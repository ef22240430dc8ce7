"""Stateless kernels over arrays that Python allocated and checked.

The parts make one module, so that each instruction set costs one compilation.
Arguments are inputs unless marked. `start` and `stop` bound the rows that a call works on.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from keyed_random cimport fill_uniforms, random_bits, random_uniform
from simd cimport *

import numpy as np

from guided_topics.kernels.arrays import empty_table, zero_table


cdef extern from "cpu.h":
    bint cpu_has_avx2()


def supports_avx2():
    return cpu_has_avx2()


include "shared/packing.pyx"
include "shared/entries.pyx"
include "text/characters.pyx"
include "text/runs.pyx"
include "text/plain_runs.pyx"
include "shared/windows.pyx"
include "text/fields.pyx"
include "shared/products.pyx"
include "shared/draws.pyx"
include "shared/tokens.pyx"
include "shared/sampler.pyx"
include "shared/mixtures.pyx"
include "shared/word_lists.pyx"
include "shared/sparse_sampler.pyx"
include "drs/logits.pyx"
include "drs/listed_logits.pyx"
include "drs/thinning.pyx"
include "drs/triplets.pyx"
include "drs/pairs.pyx"
include "drs/inference.pyx"
include "drs/topic_words.pyx"
include "drs/neighbours.pyx"
include "drs/clusters.pyx"
include "drs/final_counts.pyx"
include "drs/word_counts.pyx"
include "drs/ward.pyx"
include "sltm/dirichlet.pyx"
include "sltm/siamese.pyx"
include "sltm/predictor.pyx"
include "sltm/tuning.pyx"
include "sltm/key_table.pyx"
include "sltm/new_arrays.pyx"
include "sltm/run_table.pyx"
include "sltm/features.pyx"
include "sltm/annotations.pyx"
include "sltm/network.pyx"
include "shared/changes.pyx"
