// Package project decides what an AppProject permits.
package project

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
)

// specVersion names one spec for good, so what is compiled from it never goes stale.
type specVersion struct {
	uid        types.UID
	generation int64
}

var policies = lru.New(4096)

// Reader finds the policy that binds an object.
type Reader struct {
	Client client.Reader
	// Namespace is the manager's. A project anywhere else grants nothing.
	Namespace string
}

// For returns the policy of a project, "" being the default one, if it exists, is valid and
// admits objects of objectNamespace. A project that is being deleted still grants, so that its
// Applications can clean up.
func (r Reader) For(ctx context.Context, objectNamespace, projectName string) (*Policy, error) {
	key := client.ObjectKey{Namespace: r.Namespace, Name: v1alpha1.ProjectOrDefault(projectName)}
	project := &v1alpha1.AppProject{}
	err := r.Client.Get(ctx, key, project, client.UnsafeDisableDeepCopy)
	switch {
	case apierrors.IsNotFound(err) && key.Name == v1alpha1.DefaultProject:
		return nil, fault.Wait(v1alpha1.ReasonProjectNotFound, "waiting for the manager to create AppProject %s", key)
	case apierrors.IsNotFound(err):
		return nil, fault.Stall(v1alpha1.ReasonProjectNotFound,
			"project %q does not exist: create the AppProject in namespace %s, or correct spec.project", key.Name, key.Namespace)
	case err != nil:
		return nil, fmt.Errorf("reading AppProject %s: %w", key, err)
	}
	policy, err := cached(project)
	if err != nil {
		return nil, err
	}
	if objectNamespace != r.Namespace && !policy.Admits(objectNamespace) {
		return nil, policy.refuse("objects in namespace "+objectNamespace,
			"add the namespace to its spec.sourceNamespaces, or move the object to "+r.Namespace)
	}
	return policy, nil
}

func cached(project *v1alpha1.AppProject) (*Policy, error) {
	if project.UID == "" {
		return Compile(project)
	}
	version := specVersion{project.UID, project.Generation}
	if policy, ok := policies.Get(version); ok {
		return policy.(*Policy), nil
	}
	policy, err := Compile(project)
	if err == nil {
		policies.Add(version, policy)
	}
	return policy, err
}
