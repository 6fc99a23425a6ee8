# The whole recipe, from tokenised text to what a toolkit trains on. Copy it, or run it as it is:
#
#   make -j -f recipe.mk TRAIN=corpus/train DEV=corpus/dev TEST=corpus/test LANGUAGES="en de"
#
# TRAIN, DEV and TEST are prefixes: corpus/train.en, corpus/train.de and so on. bpe writes each
# target whole or not at all, so an interrupted make can simply be run again.

TRAIN ?= data/sample
DEV ?= $(TRAIN)
TEST ?= $(TRAIN)
LANGUAGES ?= en de
OUT ?= bpe-out
SYMBOLS ?= 32000
THRESHOLD ?= 50
DROPOUT ?= 0.1
DROPOUT_SEEDS ?= 1 2
TOOLKIT ?= marian
TOOLKIT_VOCABULARY ?= $(OUT)/vocab.yml
BPE ?= bpe

vocabularies := $(LANGUAGES:%=$(OUT)/vocab.%)
sets := train dev test $(DROPOUT_SEEDS:%=train.dropout%)
segmented := $(foreach set,$(sets),$(LANGUAGES:%=$(OUT)/$(set).bpe.%))
training := $(filter $(OUT)/train.%,$(segmented))

# In a rule for a segmented file: $< is the text, and $* its language.
apply = $(BPE) apply -i $< -o $@ -c $(OUT)/codes \
	--vocabulary $(OUT)/vocab.$* --vocabulary-threshold $(THRESHOLD)

.PHONY: all
all: $(segmented) $(TOOLKIT_VOCABULARY) $(OUT)/tokenizer.json

# The vocabularies are put in place with the codes, so the codes stand for them as a prerequisite.
$(OUT)/codes: $(LANGUAGES:%=$(TRAIN).%)
	mkdir -p $(OUT)
	$(BPE) joint-learn -i $^ -s $(SYMBOLS) -o $@ --write-vocabulary $(vocabularies)

$(OUT)/train.bpe.%: $(TRAIN).% $(OUT)/codes
	$(apply)

$(OUT)/dev.bpe.%: $(DEV).% $(OUT)/codes
	$(apply)

$(OUT)/test.bpe.%: $(TEST).% $(OUT)/codes
	$(apply)

define dropout_rule
$(OUT)/train.dropout$(1).bpe.%: $(TRAIN).% $(OUT)/codes
	$$(apply) --dropout $(DROPOUT) --seed $(1)
endef
$(foreach seed,$(DROPOUT_SEEDS),$(eval $(call dropout_rule,$(seed))))

# Counted afresh, because the filter and dropout write small units that vocab.* may lack.
$(OUT)/units: $(training)
	$(BPE) vocab -i $^ -o $@

$(TOOLKIT_VOCABULARY): $(OUT)/units
	$(BPE) export --to $(TOOLKIT) --vocabulary $< -o $@

$(OUT)/tokenizer.json: $(OUT)/codes
	$(BPE) export --to huggingface -c $< --alphabet-from $(vocabularies) -o $@
