package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/manifest"
	"github.com/hawser-cd/hawser/internal/redact"
	"github.com/hawser-cd/hawser/internal/sync/apply"
	"github.com/hawser-cd/hawser/internal/sync/ignore"
	"github.com/hawser-cd/hawser/internal/sync/inventory"
	"github.com/hawser-cd/hawser/internal/sync/option"
)

const (
	// unlabelledInterval is how often objects that no watch sees are read again.
	unlabelledInterval = 3 * time.Minute
	staleRereads       = 3
)

// goal says what to compare the cluster with, and on what terms.
type goal struct {
	// recipe is nil for a cascade that has no hooks.
	recipe    *v1alpha1.Recipe
	namespace string
	options   option.Options
	// prune says that leftovers are to go. automated says that no person asked for that.
	prune, automated bool
	// cascade makes leftovers of all objects.
	cascade bool
	// dryRun leaves the list of held deletions as it is.
	dryRun bool
	// isCurrent says that this is what the Sync wants now, and not only what an operation deploys.
	isCurrent bool
	// only, if set, limits a prune to some objects.
	only func(inventory.Key) bool
}

// comparison is the cluster beside one set of manifests.
type comparison struct {
	goal
	set *manifest.Set
	// objects and hooks are in the order of the manifests. byKey holds both, and the skipped.
	objects, hooks []*wanted
	byKey          map[inventory.Key]*wanted
	leftovers      []*leftover
	// unsettled says why it is too early to tell whether another Sync wants a leftover.
	unsettled error

	repeated, excluded []string
	// renewVolatile says that the manifests changed, so their volatile fields are written anew.
	renewVolatile bool

	definitions func() []definition
	secrets     func() *redact.Redactor
}

func (p *pass) compare(ctx context.Context, g goal) (*comparison, error) {
	set, err := p.manifests(ctx, g.recipe)
	if err != nil {
		return nil, err
	}
	c := &comparison{
		goal: g, set: set, byKey: make(map[inventory.Key]*wanted, len(set.Objects)),
		renewVolatile: p.status.DeployedDigest != "" && p.status.DeployedDigest != set.Digest,
		definitions:   sync.OnceValue(func() []definition { return definitionsIn(set) }),
		secrets:       sync.OnceValue(func() *redact.Redactor { return secretsIn(set) }),
	}
	err = p.place(ctx, c)
	if g.isCurrent {
		p.claim(c, err == nil)
	}
	if err != nil {
		return nil, err
	}
	if g.cascade {
		c.objects, c.byKey = nil, nil
	}
	if err := p.assessAll(ctx, c); err != nil {
		return nil, comparisonFailure(err)
	}
	if err := p.findLeftovers(ctx, c); err != nil {
		return nil, comparisonFailure(err)
	}
	if g.isCurrent {
		p.memory.retain(func(key inventory.Key) bool { return c.byKey[key] != nil && !c.byKey[key].inSync })
	}
	return c, nil
}

func comparisonFailure(err error) error {
	if fault.Of(err).Reason != v1alpha1.ReasonFailed {
		return err
	}
	return fault.Retry(v1alpha1.ReasonComparisonFailed, "%w", err)
}

func (p *pass) manifests(ctx context.Context, recipe *v1alpha1.Recipe) (*manifest.Set, error) {
	if recipe == nil {
		return &manifest.Set{}, nil
	}
	// A Sync must not deploy under one project what another was permitted to fetch.
	if recipe.Project != p.policy.Name {
		return nil, fault.Stall(v1alpha1.ReasonNotPermitted,
			"the manifests were rendered for project %s, but this Sync is in project %s", recipe.Project, p.policy.Name)
	}
	return p.Renderer.Manifests(ctx, recipe)
}

// assessAll finds for each object whether it is in sync. Only those that changed cost a request.
func (p *pass) assessAll(ctx context.Context, c *comparison) error {
	slots := make([]*slot, len(c.objects))
	for i, w := range c.objects {
		slots[i] = w.slot
	}
	if err := p.lookAtAll(ctx, slots); err != nil {
		return err
	}
	var doubtful []*wanted
	for _, w := range c.objects {
		if w.live == nil || w.live.Terminating {
			continue
		}
		if p.owns(w.slot) {
			p.record(w).Confirm(w.live.UID)
		} else {
			p.again(unlabelledInterval)
		}
		if w.refusal = p.refusal(ctx, w.slot); w.refusal != "" || p.agrees(c, w) {
			continue
		}
		if known, ok := p.memory.check(w.key, c.subject(w)); ok {
			w.diff, w.rejection = known.diff, known.rejection
		} else {
			doubtful = append(doubtful, w)
		}
	}
	return each(doubtful, func(w *wanted) error { return p.check(ctx, c, w) })
}

// record makes sure that the inventory holds an object.
func (p *pass) record(w *wanted) *inventory.Entry {
	entry := p.inventory[w.key]
	if entry == nil {
		entry = &inventory.Entry{}
		p.inventory[w.key], p.unrecorded = entry, true
	}
	entry.Version, entry.Hook = w.version, w.options.IsHook()
	return entry
}

// agrees sets inSync if neither the manifest nor the live object changed since they last agreed.
func (p *pass) agrees(c *comparison, w *wanted) bool {
	entry := p.inventory[w.key]
	w.inSync = w.hookRun == "" && entry != nil && p.owns(w.slot) && !w.live.Terminating &&
		(entry.State == c.state(w, w.live.Owned) || entry.State == c.state(w, w.live.Content))
	return w.inSync
}

// state digests a manifest together with one of the digests of its live object.
func (c *comparison) state(w *wanted, liveDigest string) string {
	epoch := ""
	if len(w.manifest.Volatile) > 0 {
		epoch = c.set.Digest
	}
	return inventory.Digest(w.manifest.Digest, w.ignore.Digest(), epoch, string(w.live.UID), liveDigest)
}

// subject digests all that a dry run depends on.
func (c *comparison) subject(w *wanted) string {
	terms := fmt.Sprint(w.options.Options, c.renewVolatile, w.hookRun, w.manifest.Origin)
	if w.live == nil {
		return inventory.Digest(w.manifest.Digest, terms)
	}
	return inventory.Digest(c.state(w, w.live.Content), w.live.Owned, terms)
}

// check dry-runs one object, and leaves the answer in it. A rejection is an answer, and no error.
func (p *pass) check(ctx context.Context, c *comparison, w *wanted) error {
	reread := w.live != nil && w.whole == nil
	for attempt := 1; ; attempt++ {
		if reread {
			if err := p.read(ctx, w.slot); err != nil {
				return err
			}
		}
		if w.refusal = p.refusal(ctx, w.slot); w.refusal != "" || p.agrees(c, w) {
			return nil
		}
		err := p.dryRun(ctx, c, w)
		if reread = isStale(err); !reread || attempt == staleRereads {
			return err
		}
	}
}

func (p *pass) dryRun(ctx context.Context, c *comparison, w *wanted) error {
	request, err := p.request(c, w)
	if err != nil {
		return err
	}
	w.diff, err = apply.Check(ctx, request)
	if w.rejection = nil; apply.IsRejection(err) {
		w.rejection = c.describe(w, err)
	} else if err != nil {
		return c.describe(w, err)
	}
	entry := p.inventory[w.key]
	if w.rejection != nil || len(w.diff.Changed) > 0 || entry == nil || w.hookRun != "" || !p.owns(w.slot) || w.live.Terminating {
		p.memory.keepCheck(w.key, rememberedCheck{subject: c.subject(w), diff: w.diff, rejection: w.rejection, at: p.Now()})
		return nil
	}
	// A field that another writer manages can change without moving our digest.
	entry.State, w.inSync = c.state(w, w.live.Content), true
	if w.diff.OwnsAll {
		entry.State = c.state(w, w.live.Owned)
	}
	return nil
}

// request builds what is sent for an object. It uses the whole live object if the slot has it.
func (p *pass) request(c *comparison, w *wanted) (apply.Request, error) {
	desired, err := w.manifest.Decode()
	if err == nil {
		err = apply.Prepare(desired, w.key, p.owner, w.hookRun)
	}
	if err != nil {
		return apply.Request{}, fault.Stall(v1alpha1.ReasonInvalidManifest, "%s: %w", w, err)
	}
	request := apply.Request{
		Client: w.client, Desired: desired, Live: w.whole, Options: w.options.Options, Ignore: w.ignore,
		Adopt: w.live != nil && !p.owns(w.slot),
	}
	if !c.renewVolatile {
		request.Ignore = w.ignore.WithPointers(w.manifest.Volatile)
	}
	if kept := c.keptFields(w); !kept.Empty() && w.whole != nil {
		if err := kept.KeepLive(desired, w.whole); err != nil {
			return apply.Request{}, c.describe(w, err)
		}
	}
	return request, nil
}

// keptFields are those that an apply leaves at their live values.
func (c *comparison) keptFields(w *wanted) ignore.Fields {
	var kept ignore.Fields
	if w.options.RespectIgnoreDifferences {
		kept = w.ignore
	}
	if !c.renewVolatile {
		kept = kept.WithPointers(w.manifest.Volatile)
	}
	return kept
}

// describe names the object in an error about it, and takes out what the server may have echoed of a Secret.
func (c *comparison) describe(w *wanted, err error) error {
	if isStale(err) {
		return fmt.Errorf("%s: %w", w, apply.ErrStale)
	}
	text := c.secrets().Text(err.Error())
	if apply.IsSecret(w.key) {
		if text = apply.WithoutEchoedValues(text); w.whole != nil {
			text = redact.New(apply.SecretValues(w.whole)...).Text(text)
		}
	}
	return maskedError{text: fmt.Sprintf("%s: %s", w, text), cause: err}
}

// maskedError shows only its text, and keeps the cause for its type.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

func isStale(err error) bool {
	return errors.Is(err, apply.ErrStale) || apierrors.IsConflict(err)
}

func secretsIn(set *manifest.Set) *redact.Redactor {
	redactor := redact.New(set.Secrets...)
	for i := range set.Objects {
		if object := &set.Objects[i]; object.APIVersion == "v1" && object.Kind == "Secret" {
			if secret, err := object.Decode(); err == nil {
				redactor.Add(apply.SecretValues(secret)...)
			}
		}
	}
	return redactor
}

// hookDigest covers the hooks that a sync runs. deleteHooks says whether a cascade has any.
func (c *comparison) hookDigest() (digest string, deleteHooks bool) {
	var digests []string
	for _, hook := range c.hooks {
		onDelete := func(trigger option.Trigger) bool {
			return trigger.Phase == v1alpha1.PhasePreDelete || trigger.Phase == v1alpha1.PhasePostDelete
		}
		deleteHooks = deleteHooks || slices.ContainsFunc(hook.options.Triggers, onDelete)
		if slices.ContainsFunc(hook.options.Triggers, func(trigger option.Trigger) bool { return !onDelete(trigger) }) {
			digests = append(digests, hook.manifest.Digest)
		}
	}
	if len(digests) == 0 {
		return "", deleteHooks
	}
	slices.Sort(digests)
	return inventory.Digest(digests...), deleteHooks
}
