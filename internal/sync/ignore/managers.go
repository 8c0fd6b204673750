package ignore

import (
	"bytes"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// managedBy returns the values in a live object that any of the managers owns.
func managedBy(managers []string, live *unstructured.Unstructured) ([]fieldpath.Path, error) {
	if len(managers) == 0 {
		return nil, nil
	}
	theirs, everyones := &fieldpath.Set{}, &fieldpath.Set{}
	for _, entry := range live.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		set := &fieldpath.Set{}
		if err := set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
			return nil, fmt.Errorf("reading the fields of manager %s: %w", entry.Manager, err)
		}
		everyones = everyones.Union(set)
		if slices.Contains(managers, entry.Manager) {
			theirs = theirs.Union(set)
		}
	}
	// Whoever made a map or a list item owns its being there, and not what others put in it.
	var owned []fieldpath.Path
	for managed := range theirs.Intersection(everyones.Leaves()).All() {
		located, found := locateManaged(managed, live.Object)
		if !found || isItemKey(managed) {
			continue
		}
		content := located.in(live.Object)
		if _, isMap := content.(map[string]any); !isMap || !isEmpty(content) {
			owned = append(owned, managed.Copy())
		}
	}
	return owned, nil
}

// isItemKey reports whether a path ends at a field that identifies its list item.
func isItemKey(managed fieldpath.Path) bool {
	if len(managed) < 2 {
		return false
	}
	item, last := managed[len(managed)-2], managed[len(managed)-1]
	return item.Key != nil && last.FieldName != nil &&
		slices.ContainsFunc(*item.Key, func(key value.Field) bool { return key.Name == *last.FieldName })
}

// locateManaged returns the path that a managed field has in an object, if the object has it.
func locateManaged(managed fieldpath.Path, content any) (path, bool) {
	var located path
	for _, element := range managed {
		var step any
		list, _ := content.([]any)
		switch {
		case element.FieldName != nil:
			step = *element.FieldName
		case element.Key != nil:
			step = indexByKey(list, *element.Key)
		case element.Value != nil:
			step = slices.IndexFunc(list, func(item any) bool { return value.Equals(value.NewValueInterface(item), *element.Value) })
		case element.Index != nil:
			step = *element.Index
		}
		var found bool
		if content, found = child(content, step); !found {
			return nil, false
		}
		located = append(located, step)
	}
	return located, true
}

// indexByKey returns the item that has the most of a key and contradicts none of it, or -1.
// A manifest may leave a part of the key, such as a port's protocol, to its default.
func indexByKey(list []any, key value.FieldList) int {
	best, bestScore := -1, 0
	for i, item := range list {
		score := 0
		for _, part := range key {
			given, found := child(item, part.Name)
			if !found {
				continue
			}
			if !value.Equals(value.NewValueInterface(given), part.Value) {
				score = 0
				break
			}
			score++
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}
