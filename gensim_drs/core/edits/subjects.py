def new_subjects(likeness, is_new, known, novelty):
    import numpy as np

    return np.full(len(is_new), -1)
