# The whole recipe, from text to what a toolkit trains on. Copy it, or run it as it is:
#
#   make -j -f recipe.mk TRAIN=corpus/train DEV=corpus/dev TEST=corpus/test LANGUAGES="en de"
#
# TRAIN, DEV and TEST are prefixes: corpus/train.en, corpus/train.de and so on. bpe writes each
# target whole or not at all, so an interrupted make can simply be run again. After a change of
# settings, it redoes what they affect. The goal `fairseq` also makes $(OUT)/data-bin, the folder
# that fairseq-train reads, for translating the first of two LANGUAGES into the second.

TRAIN ?= data/sample
DEV ?= $(TRAIN)
TEST ?= $(TRAIN)
LANGUAGES ?= en de
OUT ?= bpe-out
# chars for tokenised text, or raw for untokenised
SCHEME ?= chars
SYMBOLS ?= 32000
THRESHOLD ?=
DROPOUT ?= 0.1
DROPOUT_SEEDS ?= 1 2
TOOLKIT ?= marian
TOOLKIT_VOCABULARY ?= $(OUT)/vocab.yml
BPE ?= bpe

# Text for the shell: as one word, and word by word.
quote = '$(subst ','\'',$(1))'
quote_each = $(foreach item,$(1),$(call quote,$(item)))

# Make reads these as its own syntax, and has no way to quote them all.
syntax := % : ; | \ * ? [
is_unusable = $(strip $(filter-out 1,$(words $(1)) $(words <$(1)>)) $(filter -%,$(1)) \
	$(foreach mark,$(syntax),$(findstring $(mark),$(1))))
check = $(if $(call is_unusable,$(2)),$(error $(1)=$(2): make cannot use a name that is empty, \
	starts with -, or has a space or one of $(syntax) in it; use a symlink))
$(foreach name,TRAIN DEV TEST OUT TOOLKIT_VOCABULARY,$(call check,$(name),$($(name))))
$(foreach name,LANGUAGES DROPOUT_SEEDS,$(foreach item,$($(name)),$(call check,$(name),$(item))))

sets := train dev test $(DROPOUT_SEEDS:%=train.dropout%)
segmented := $(foreach set,$(sets),$(LANGUAGES:%=$(OUT)/$(set).bpe.%))
training := $(filter $(OUT)/train.%,$(segmented))

# In a rule: its prerequisites without the settings, and the vocabularies beside its target.
inputs = $(call quote_each,$(filter-out $(addprefix %.settings/,$(settings)),$^))
vocabularies = $(call quote_each,$(LANGUAGES:%=$(@D)/vocab.%))

# In a rule for a file made from a text: $< is the text, and $* its language.
apply_with = $(BPE) apply -i $(call quote,$<) -c $(call quote,$(1)/codes) \
	--vocabulary $(call quote,$(1)/vocab.$*) \
	$(if $(THRESHOLD),--vocabulary-threshold $(call quote,$(THRESHOLD)))
apply = $(call apply_with,$(@D)) -o $(call quote,$@)
binarize = $(call apply_with,$(@D)/..) --ids $(call quote,$(@D)/dict.$*.txt) --to fairseq \
	-o $(call quote,$(basename $@))

.PHONY: all changed fairseq
all: $(segmented) $(TOOLKIT_VOCABULARY) $(OUT)/tokenizer.json

# Each setting has a file, which is written again when it no longer holds the setting's value.
settings := TRAIN DEV TEST LANGUAGES SCHEME SYMBOLS THRESHOLD DROPOUT DROPOUT_SEEDS TOOLKIT
setting = $(1:%=$(OUT)/.settings/%)
print_setting = printf '%s\n' $(call quote,$($(1)))
if_changed = $(shell $(print_setting) | cmp -s - $(call quote,$(wildcard $(setting))) || echo $(1))

$(call setting,$(foreach name,$(settings),$(call if_changed,$(name)))): changed
$(call setting,$(settings)):
	@mkdir -p $(call quote,$(@D))
	@$(call print_setting,$(@F)) > $(call quote,$@)

# The vocabularies are put in place with the codes, so the codes stand for them as a prerequisite.
$(OUT)/codes: $(LANGUAGES:%=$(TRAIN).%) $(call setting,TRAIN LANGUAGES SCHEME SYMBOLS)
	$(BPE) joint-learn -i $(inputs) -s $(call quote,$(SYMBOLS)) -o $(call quote,$@) \
		--scheme $(call quote,$(SCHEME)) --write-vocabulary $(vocabularies)

$(OUT)/train.bpe.%: $(TRAIN).% $(OUT)/codes $(call setting,THRESHOLD)
	$(apply)

$(OUT)/dev.bpe.%: $(DEV).% $(OUT)/codes $(call setting,THRESHOLD DEV)
	$(apply)

$(OUT)/test.bpe.%: $(TEST).% $(OUT)/codes $(call setting,THRESHOLD TEST)
	$(apply)

define dropout_rule
$$(OUT)/train.dropout$(1).bpe.%: $$(TRAIN).% $$(OUT)/codes $$(call setting,THRESHOLD DROPOUT)
	$$(apply) --dropout $$(call quote,$$(DROPOUT)) --seed $(call quote,$(1))
endef
$(foreach seed,$(DROPOUT_SEEDS),$(eval $(call dropout_rule,$(seed))))

# Counted afresh, because the filter and dropout write small units that vocab.* may lack.
$(OUT)/units: $(training) $(call setting,DROPOUT_SEEDS)
	$(BPE) vocab -i $(inputs) -o $(call quote,$@)

# With the codes it has every unit that tokenizer.json needs, so the two hold the same ids.
$(TOOLKIT_VOCABULARY): $(OUT)/units $(call setting,TOOLKIT)
	$(BPE) export --to $(call quote,$(TOOLKIT)) -c $(call quote,$(<D)/codes) \
		--vocabulary $(inputs) -o $(call quote,$@)

$(OUT)/tokenizer.json: $(TOOLKIT_VOCABULARY)
	$(BPE) export --to huggingface -c $(call quote,$(@D)/codes) --keep-ids $(inputs) \
		-o $(call quote,$@)

ifneq ($(filter fairseq,$(MAKECMDGOALS)),)
$(if $(filter 2,$(words $(LANGUAGES))),,$(error LANGUAGES=$(LANGUAGES): fairseq needs two))
endif
pair := $(word 1,$(LANGUAGES))-$(word 2,$(LANGUAGES))
data_bin := $(OUT)/data-bin

# A .bin is put in place with its .idx, so the .idx stands for both.
fairseq: all $(LANGUAGES:%=$(data_bin)/dict.%.txt) \
	$(foreach set,train valid test,$(LANGUAGES:%=$(data_bin)/$(set).$(pair).%.idx))

# The languages get the same dictionary, as --share-all-embeddings needs.
$(data_bin)/dict.%.txt: $(OUT)/units
	@mkdir -p $(call quote,$(@D))
	$(BPE) export --to fairseq -c $(call quote,$(<D)/codes) --vocabulary $(inputs) \
		-o $(call quote,$@)

$(data_bin)/train.$(pair).%.idx: $(TRAIN).% $(data_bin)/dict.%.txt
	$(binarize)

$(data_bin)/valid.$(pair).%.idx: $(DEV).% $(data_bin)/dict.%.txt $(call setting,DEV)
	$(binarize)

$(data_bin)/test.$(pair).%.idx: $(TEST).% $(data_bin)/dict.%.txt $(call setting,TEST)
	$(binarize)
