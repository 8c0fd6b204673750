package ownership

import "slices"

// maxRevisions bounds what is remembered of a Source that gets commits for as long as a prune waits.
const maxRevisions = 256

// Polls follows the Sources and Renders that one prune needs to look at Git again. A refresh that
// anyone requests after the prune began will do, so concurrent prunes share their requests.
// The zero value is ready to use.
type Polls struct {
	byName map[string]*poll
}

type poll struct {
	// before holds the refresh tokens that stood when the prune began.
	before [2]string
	// revisions are those seen since a later request was handled.
	revisions []string
}

// PollState says where a refresh stands.
type PollState int

// The states of a refresh.
const (
	// Due means that the caller has to request one.
	Due PollState = iota
	// Running means that a request is not handled yet.
	Running
	// Done means that Git was asked after the prune began.
	Done
)

// Observe takes in an object's refresh annotation, its status.lastHandledRefresh and its revision.
func (p *Polls) Observe(name, requested, handled, revision string) PollState {
	if p.byName == nil {
		p.byName = map[string]*poll{}
	}
	if p.byName[name] == nil {
		p.byName[name] = &poll{before: [2]string{requested, handled}}
	}
	known := p.byName[name]
	switch {
	case len(known.revisions) > 0 || handled != "" && !slices.Contains(known.before[:], handled):
		if !slices.Contains(known.revisions, revision) {
			known.revisions = append(known.revisions[max(0, len(known.revisions)-maxRevisions):], revision)
		}
		return Done
	case requested != handled && requested != "":
		return Running
	default:
		return Due
	}
}

// Saw reports whether a Source has had a revision since it was refreshed. A Render at any of those
// is recent enough, so constant commits to its repository cannot hold the prune.
func (p *Polls) Saw(name, revision string) bool {
	known := p.byName[name]
	return known != nil && slices.Contains(known.revisions, revision)
}
