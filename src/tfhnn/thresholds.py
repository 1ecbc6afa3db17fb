"""The sizes and margins at which a fit changes course. Its summary says what they made it skip.

Guesses about the layout of files are in `io.guess`, and the kernel's tuning in `propagation.tiles`.
"""

# Encoding features
MAX_TERMS = 10_000  # categories or words kept for one column; rarer ones teach little
FEW_TERMS = 200  # past this many, a term seen once is more likely an id, and is left out
SPARSE_COLUMNS = 256  # more one-hot columns than this are cheaper as a sparse matrix
WORD_DENSITY = 0.3  # a column filled less often than this behaves like a word count
MIN_WORDS = 257  # fewer are as cheap to keep whole as to reduce
COMMON_CATEGORY = 0.02  # one this frequent in a table also stays whole, for trees to split on
MAX_NUMERIC_COLUMNS = 1024  # more are reduced, or every later step would pay for the width
COSINE_WIDTH = 32  # from this many columns on, a row's direction says more than its length

# Holding out labels
MAX_FOLDS = 10  # each costs a propagation of the labels
HELD_OUT_ROWS = 10_000  # more teach the meta-learner nothing new
HELD_OUT_CELLS = 2 * 10**6  # rows x classes, which bounds the meta-learner's memory
FORWARD_LABELS = 200  # with fewer, the latest quarter could not train the meta-learner
SHIFT_CHANCE = 1e-4  # class shares that differ from the validation's this rarely are no accident

# Comparing the labelled nodes with the others
BIAS_NODES = 20  # fewer on either side could show no difference
SHARE_LABELS = 30  # with fewer for each class, chance in the class shares flatters a score
BIAS_MARGIN = 5.5  # standard errors that no random sample reaches, though its nodes share groups
BIAS_GAP = 0.15  # deviations. A smaller difference moves a score by a point or two at most
LIKENESS_SHARE = 0.25  # of the nodes. If so many are of another sort, weights alone cannot help
SUPPORT_LABELS = 10  # fewer cannot speak for a part of the nodes
SUPPORT_RATIO = 4.0  # if that part is this many times larger than its share of the labels
UNREPRESENTED_SHARE = 0.05  # more such nodes could move the overall score by as many points
WEIGHTED_LABELS = 400  # effective labels with which a weighted score is good to about 6 points
CHANGED_DEGREE = 1.25  # by this factor, a later hypergraph counts as thinner or denser

# Choosing the propagation
SEARCH_ROWS = 10_000  # enough to tell the depths apart
SEARCH_MARGIN = 3.0  # standard errors by which another setting must beat the usual one
MEMBER_WEIGHT_LABELS = 500  # with fewer, no gain from member weights could be shown

# Keeping kinds apart
MAX_KINDS = 32  # each costs a propagation of the labels, so the smallest others are pooled
SEPARATE_KINDS = 6  # the most helpful give base predictions of their own. More would add noise
SEPARATE_SHARE = 0.08  # and so would one with a smaller share in the loss that all kinds save
KIND_LABELS = 200  # fewer cannot weigh the kinds, but only tell whether each is of any use
KIND_MARGIN = 2.5  # standard errors by which a kind must lower the loss
AGREEMENT_MARGIN = 4.5  # or by which it must agree with the soft labels or with another kind

# Describing a node's surroundings
SPECTRAL_SHARE = 0.25  # with a larger share labelled, and features, the spectrum adds only cost
SPECTRAL_LABELS = 150  # with fewer, the random start matters, so several are averaged
SPECTRAL_NODES = 500_000  # past this, so few singular vectors say little, at great cost
CONTEXT_LABELS = 300  # fewer cannot support a second stage
CONTEXT_COLUMNS = 16  # numeric features that it follows to the co-members
CONTEXT_CELLS = 2**26  # as far as their statistics for all nodes fit in these
CONTEXT_SCORES = 96  # columns of base predictions that it reads
CONTEXT_CLASSES = 16  # past this, few base predictions would fit in those columns
CONTEXT_TRIAL_LABELS = 2000  # with fewer and wide features, trees wait for a sign from the ridge
CONTEXT_GAIN = 0.003  # the share of the loss that a learner of that stage must save
CONTEXT_LUCK = 5.0  # or this over the number of labels, since chance alone saves nearly as much

# Choosing the learners
LEARNER_ROWS = 40_000  # labels that the learners read. Propagation uses all
TRIAL_ROWS = 2000  # past twice this, learners first compete on this many, at a fortieth of the cost
KEEP = 0.98  # below this share of a simpler learner's score, one only adds noise and cost
EXACT_KERNEL_ROWS = 3400  # up to here the exact kernel is faster than its approximation
LOGISTIC_WEIGHTS = 1500  # columns x classes. With more it is slow, and adds little to the kernel
CLEAN_ERROR = 0.2  # only below this share of the targets' variance does a lighter penalty pay
BOOSTING_LABELS = 40  # with fewer, a tree can hardly split
BOOSTING_CLASSES = 64  # each class costs a tree a round
BOOSTING_TRIAL_ROWS = 8000  # enough for trees to find an interaction
BOOSTING_GAIN = 0.02  # the share of the loss that those trees must save, or all would cost in vain

# Tables
TABLE_ROWS = 300_000  # labelled rows that the learners read. The history holds all
SORTED_TABLE_ROWS = 2**20  # larger tables are not copied into a canonical order
TABLE_CELLS = 2**26  # as far as their features fit in these
FOLLOWED_COLUMNS = 8  # of the main table, whose means are taken over its groups
FOLLOWED_CATEGORIES = 8  # of a related table's column, whose shares are taken too
COMMON_KEY = 0.01  # an id in this share of the rows is also a column of its own
TYPICAL_SHARE = 0.1  # a column with no value this common is typically empty, for `explain`
SEARCH_KINDS = 12  # whose intersections are tried, since their number grows with the square
SEARCH_HISTORY = 10**6  # the latest rows, in which they are tried
INTERSECTION_LABELS = 300  # fewer could not show that an intersection helps
INTERSECTIONS = 40  # each costs an index of the history
INTERSECTION_MARGIN = 3.5  # standard errors by which one must explain what its parts do not
LINKED_ROWS = 32  # rows of an undated table through which a second hop goes
KERNEL_TABLE_ROWS = 10_000  # past this, the kernel costs more than the trees and adds little
TWIN_TABLE_ROWS = 10_000  # past this, the luck of the rows' order is not worth a second ensemble

# Links
LINK_KINDS = 8  # each costs an index of all nodes, so the smallest others are pooled
POSITIVES = 6000  # more hyperedges teach the scorer nothing new
FEW_POSITIVES = 1200  # fewer teach more if each is hidden several times, in different company
RANKER_QUERIES = 4000  # more teach the ranker nothing new
EXACT_NEIGHBOURS = 4096  # nodes. Exact search is quadratic, so more are split into cells

# Where the work is done
SCIPY_ADDITIONS = 200_000  # SciPy finishes so small a propagation before the kernel is set up
WORK_PER_THREAD = 2 * 10**6  # simple steps that repay starting a thread
FOLD_CELLS = 2**24  # nodes x folds x classes that are held in memory together
COPY_CELLS = 2**26  # features up to this size are copied, to put them in a canonical order
IN_MEMORY_CELLS = 2**28  # a derived matrix larger than this goes to a temporary file
