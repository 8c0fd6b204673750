package plugin

import (
	"fmt"
	"path"
	"strings"

	"github.com/gobwas/glob"

	"github.com/hawser-cd/hawser/internal/render/job"
)

const globCharacters = `*?[{\`

// discovery is a plugin's rule for which sources it takes. The manager matches a pattern itself,
// so that only the names in a source count as inputs, and no files are sent.
type discovery struct {
	Pattern string
	// Deep lets the pattern have "**" and "{a,b}".
	Deep bool
	// Command says that the sidecar decides.
	Command bool
}

func (d discovery) isSet() bool { return d.Pattern != "" || d.Command }

// segment is the part of a pattern between two slashes: a name, a match, or any run of folders.
type segment struct {
	name    string
	match   func(string) bool
	folders bool
}

func (s segment) takes(entry job.Entry) bool {
	if s.folders {
		// "**" follows no links, which may loop.
		return entry.Kind == job.Folder
	}
	return s.match(entry.Name)
}

func (d discovery) compile() ([]segment, error) {
	var segments []segment
	for text := range strings.SplitSeq(path.Clean(strings.TrimLeft(d.Pattern, "/")), "/") {
		var next segment
		var err error
		switch {
		case !strings.ContainsAny(text, globCharacters):
			next.name = text
		case !d.Deep:
			_, err = path.Match(text, "")
			next.match = func(name string) bool {
				matched, _ := path.Match(text, name)
				return matched
			}
		case text == "**":
			next.folders = true
		default:
			compiled, problem := glob.Compile(text)
			if err = problem; err == nil {
				next.match = compiled.Match
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not a glob: %w", d.Pattern, err)
		}
		segments = append(segments, next)
	}
	return segments, nil
}

// exists reports whether anything at or below a path matches the segments.
func exists(tree job.Tree, at string, segments []segment) (bool, error) {
	if len(segments) > 0 && segments[0].name != "" {
		return exists(tree, path.Join(at, segments[0].name), segments[1:])
	}
	// A path that is refused is as good as missing, so the host is asked directly.
	query := job.Query{Op: job.OpList, Mount: tree.Mount, Name: at}
	if len(segments) == 0 {
		query.Op = job.OpStat
	}
	answer, err := tree.Host.Ask(query)
	if err != nil || len(segments) == 0 {
		return answer.Entry.Kind != job.Missing, err
	}
	first, rest := segments[0], segments[1:]
	if first.folders {
		if found, err := exists(tree, at, rest); found || err != nil {
			return found, err
		}
		rest = segments
	}
	for _, entry := range answer.Entries {
		if !first.takes(entry) {
			continue
		}
		if found, err := exists(tree, path.Join(at, entry.Name), rest); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
