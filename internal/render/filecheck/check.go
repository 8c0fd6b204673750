// Package filecheck compares a render with the last good one, to find objects that are missing by
// accident: their file was emptied or misnamed, or another tool was detected for their folder.
//
// It needs nothing of the last good render but the hashes in the Render's status, so it gives the
// same answer after a restart on an empty cache or a force push.
package filecheck

import (
	"fmt"
	"path"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/manifest"
	"github.com/hawser-cd/hawser/internal/render/directory"
)

// maxManifestSize bounds the unused files that are read to see whether they are manifests.
const maxManifestSize = 8 << 20

// Render is the output of a recipe, and what its tools saw.
type Render struct {
	Recipe *v1alpha1.Recipe
	// Sources are in the order of the recipe's.
	Sources []Source
	Objects []manifest.Object
}

// Report is the result of Compare.
type Report struct {
	// Fingerprints describe the new render for the next comparison.
	Fingerprints v1alpha1.RenderFingerprints
	// Missing counts the objects of the last good render that the new one lacks.
	Missing int
	// Problems name each file or folder that is no longer recognized, and say how to fix it.
	Problems []string
}

// Compare holds a render against the status of the last good one. An error is a fault of the cache.
func Compare(last *v1alpha1.RenderStatus, next Render) (Report, error) {
	c := comparison{before: decode(last.Fingerprints), after: decode(v1alpha1.RenderFingerprints{})}
	c.after.addObjects(next.Objects, next.Recipe.Destination.Namespace)
	origins := originsOf(next.Objects)
	changes := make([]sourceChange, 0, len(next.Sources))
	for i, seen := range next.Sources {
		from := &next.Recipe.Sources[i]
		if from.Chart != "" {
			continue // A published chart has no files that its user could fix.
		}
		files, err := seen.files(origins)
		if err != nil {
			return Report{}, err
		}
		c.after.addFiles(from.RepoURL, files)
		if previousTool, found := predecessor(last, from, seen.Tool); found {
			changes = append(changes, sourceChange{Source: seen, from: from, files: files, previousTool: previousTool})
		}
	}

	c.missing = c.before.objects.Difference(c.after.objects).Len()
	c.fileLeft = !c.after.usedFiles.IsSuperset(c.before.usedFiles)
	report := Report{Fingerprints: c.after.encode(), Missing: c.missing}
	for _, change := range changes {
		problems, err := c.problemsOf(change)
		if err != nil {
			return Report{}, err
		}
		report.Problems = append(report.Problems, problems...)
	}
	return report, nil
}

// predecessor finds the source of the last good render that read the same folder, and returns its tool.
// If the spec has other options now, a person chose the present tool, and that is returned.
func predecessor(last *v1alpha1.RenderStatus, from *v1alpha1.RecipeSource, tool v1alpha1.ApplicationSourceType) (v1alpha1.ApplicationSourceType, bool) {
	if last.Recipe == nil || len(last.SourceTypes) != len(last.Recipe.Sources) {
		return "", false
	}
	found := false
	for i, earlier := range last.Recipe.Sources {
		if earlier.RepoURL != from.RepoURL || earlier.Path != from.Path || earlier.Chart != "" {
			continue
		}
		if found = true; tool != "" && equality.Semantic.DeepEqual(earlier.RenderOptions, from.RenderOptions) {
			return last.SourceTypes[i], true
		}
	}
	return tool, found
}

type comparison struct {
	before, after fingerprints
	missing       int
	// fileLeft says that a file which the last good render used is not used now.
	fileLeft bool
}

// sourceChange is a source that the last good render had too.
type sourceChange struct {
	Source
	from         *v1alpha1.RecipeSource
	files        []file
	previousTool v1alpha1.ApplicationSourceType
}

func (c comparison) problemsOf(change sourceChange) ([]string, error) {
	toolChanged := change.previousTool != change.Tool
	var problems []string
	if toolChanged && c.missing > 0 {
		problems = append(problems, describeToolChange(path.Join(".", change.from.Path), change.previousTool, change.Tool))
	}
	if !c.fileLeft || c.missing == 0 && !toolChanged {
		return problems, nil
	}
	for _, file := range change.files {
		problem, err := c.problemOf(change, file)
		if err != nil {
			return nil, err
		}
		if problem != "" {
			problems = append(problems, problem)
		}
	}
	return problems, nil
}

func (c comparison) problemOf(change sourceChange, f file) (string, error) {
	name := hashOf(change.from.RepoURL, f.Path)
	switch {
	case f.role == roleManifest, c.before.ignoredFiles.Has(name):
		return "", nil
	case !c.before.usedFiles.Has(name):
		return c.misnamed(change, f)
	case f.role == roleSkipped && change.previousTool == change.Tool:
		text, err := change.text(f.Entry)
		return whySkipped(f.Path, text), err
	default:
		return "", nil
	}
}

// misnamed describes a new file that gives no objects, if it seems to be one that did under another name.
func (c comparison) misnamed(change sourceChange, f file) (string, error) {
	excluded := change.Tool == v1alpha1.ApplicationSourceTypeDirectory && f.role == roleUnread && directory.HasManifestExtension(f.Path)
	if excluded || path.Ext(f.Path) == ".md" {
		return "", nil
	}
	problem := f.Path + " is not rendered under that name; correct the name, or delete the file"
	if content := hashOf(f.ID); c.before.contents.Has(content) && !c.after.contents.Has(content) {
		return problem, nil
	}
	if c.missing == 0 || f.role == roleSkipped || f.Size > maxManifestSize {
		return "", nil
	}
	if text, err := change.text(f.Entry); err != nil || !resemblesManifest(text) {
		return "", err
	}
	return problem, nil
}

// detectedBy says what makes each tool the one for a folder.
var detectedBy = map[v1alpha1.ApplicationSourceType]string{
	v1alpha1.ApplicationSourceTypeKustomize: "kustomization.yaml",
	v1alpha1.ApplicationSourceTypeHelm:      "Chart.yaml",
	v1alpha1.ApplicationSourceTypePlugin:    "the files that the plugin discovers",
}

func describeToolChange(folder string, from, to v1alpha1.ApplicationSourceType) string {
	culprit := detectedBy[from]
	if culprit == "" {
		culprit = detectedBy[to]
	}
	return fmt.Sprintf("the tool for the path %q changed from %s to %s; check %s", folder, from, to, culprit)
}
