// Package source fetches Git repositories, Helm charts and OCI artifacts, and publishes each
// revision as an immutable Snapshot.
package source

import "github.com/hawser-cd/hawser/api/v1alpha1"

// Request says what to fetch, and on whose behalf.
type Request struct {
	// Namespace is that of the object that asks.
	Namespace string
	// Project must admit Namespace and permit the URL, and it chooses the credentials.
	Project string

	v1alpha1.SourceLocation
}
