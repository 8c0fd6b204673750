// Package cluster connects to destinations and knows which APIs each one serves.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/hawser-cd/hawser/api/v1alpha1"
	"github.com/hawser-cd/hawser/internal/fault"
	"github.com/hawser-cd/hawser/internal/project"
)

const (
	requestTimeout   = time.Minute
	discoveryTimeout = 10 * time.Second
	// apiSettleTime covers the moment between the event of a CRD and its showing in discovery.
	apiSettleTime = 500 * time.Millisecond
)

// The resources whose objects add APIs to a cluster.
var (
	CRDs        = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	apiServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}
)

// Cluster is one destination.
type Cluster struct {
	Name   string
	Server string
	// Dynamic and Metadata give every request a deadline.
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Watcher has no deadline, and is for watches alone.
	Watcher dynamic.Interface

	discovery *discovery.DiscoveryClient
	apis      apiCache
}

// Identity returns the names by which a project knows the cluster.
func (c *Cluster) Identity() project.Cluster {
	return project.Cluster{Name: c.Name, Server: c.Server}
}

// IsLocal reports whether this is the cluster that the manager runs against.
func (c *Cluster) IsLocal() bool { return c.Server == v1alpha1.InClusterServer }

// Registry finds the cluster of a destination. Run it with the manager, to learn of new APIs.
type Registry struct {
	local      *Cluster
	apiWatcher metadata.Interface

	mu        sync.Mutex
	listeners []func()
}

// NewRegistry returns a Registry whose own cluster is the one in config.
func NewRegistry(config *rest.Config) (*Registry, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // the server's priority and fairness does the limiting
	config.WarningHandlerWithContext = rest.NoWarnings{}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	within := func(timeout time.Duration) *http.Client { return &http.Client{Transport: transport, Timeout: timeout} }

	local := &Cluster{Name: v1alpha1.InClusterName, Server: v1alpha1.InClusterServer}
	registry := &Registry{local: local}
	var errs [5]error
	local.Dynamic, errs[0] = dynamic.NewForConfigAndClient(config, within(requestTimeout))
	local.Metadata, errs[1] = metadata.NewForConfigAndClient(config, within(requestTimeout))
	local.Watcher, errs[2] = dynamic.NewForConfigAndClient(config, within(0))
	local.discovery, errs[3] = discovery.NewDiscoveryClientForConfigAndClient(config, within(discoveryTimeout))
	registry.apiWatcher, errs[4] = metadata.NewForConfigAndClient(config, within(0))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return registry, nil
}

// Get returns the cluster that a destination names.
func (r *Registry) Get(_ context.Context, destination v1alpha1.ApplicationDestination) (*Cluster, error) {
	server := strings.TrimSuffix(destination.Server, "/")
	switch {
	case server != "" && destination.Name != "":
		return nil, fault.Stall(v1alpha1.ReasonInvalidSpec, "spec.destination has both server and name; remove one")
	case server == "" && destination.Name == "":
		return nil, fault.Stall(v1alpha1.ReasonInvalidSpec,
			"spec.destination needs a server or a name, such as name: %s", v1alpha1.InClusterName)
	case server == r.local.Server || destination.Name == r.local.Name:
		return r.local, nil
	default:
		return nil, fault.Stall(v1alpha1.ReasonUnknownCluster,
			"spec.destination names the cluster %q, but Hawser deploys only to its own; use server: %s or name: %s",
			server+destination.Name, v1alpha1.InClusterServer, v1alpha1.InClusterName)
	}
}

// OnAPIChange calls listener after a CRD or APIService came, changed or went.
func (r *Registry) OnAPIChange(listener func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners = append(r.listeners, listener)
}

// NeedLeaderElection is false, since every replica that renders needs to know the APIs.
func (r *Registry) NeedLeaderElection() bool { return false }

// Start watches for changes of the APIs until ctx ends.
func (r *Registry) Start(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	note := func() {
		r.local.apis.forget()
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for _, resource := range []schema.GroupVersionResource{CRDs, apiServices} {
		if err := r.watchAPIs(ctx, resource, note); err != nil {
			return err
		}
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			time.Sleep(apiSettleTime)
			r.local.apis.forget()
			r.mu.Lock()
			listeners := r.listeners
			r.mu.Unlock()
			for _, listener := range listeners {
				listener()
			}
		}
	}
}

func (r *Registry) watchAPIs(ctx context.Context, resource schema.GroupVersionResource, note func()) error {
	informer := metadatainformer.NewFilteredMetadataInformer(r.apiWatcher, resource, "", 0, nil, nil).Informer()
	// A CRD's annotations can hold a copy of the whole CRD.
	err := informer.SetTransform(func(object any) (any, error) {
		if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
			partial.Annotations, partial.ManagedFields = nil, nil
		}
		return object, nil
	})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(_ any, listed bool) {
			if !listed {
				note()
			}
		},
		UpdateFunc: func(_, _ any) { note() },
		DeleteFunc: func(any) { note() },
	})
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return nil
}
