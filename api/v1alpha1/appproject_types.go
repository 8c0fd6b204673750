package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReasonSyncWindow says that a project's syncWindows hold a sync back.
const ReasonSyncWindow = "SyncWindow"

// ConditionInvalidRoles names the lines of a project's roles that cannot be used.
const ConditionInvalidRoles = "InvalidRoles"

// EnvironmentLabel is the label of an Application or Sync, and of a cluster's Secret, that
// guards.environment compares.
const EnvironmentLabel = "environment"

// AppProjectSpec is Argo CD's, plus guards and tenant namespaces.
type AppProjectSpec struct {
	Description string `json:"description,omitempty"`

	// sourceRepos are globs of the permitted repositories. One that starts with "!" denies.
	SourceRepos []string `json:"sourceRepos,omitempty"`
	// sourceNamespaces are globs or /regexps/ of the other namespaces whose objects may use this project.
	SourceNamespaces []string `json:"sourceNamespaces,omitempty"`
	// destinations are globs of the permitted clusters and namespaces. One that starts with "!" denies.
	Destinations []ApplicationDestination `json:"destinations,omitempty"`
	// permitOnlyProjectScopedClusters bars clusters that are not registered for this project.
	PermitOnlyProjectScopedClusters bool `json:"permitOnlyProjectScopedClusters,omitempty"`

	// clusterResourceWhitelist lists the permitted cluster-scoped kinds. With none, none is.
	ClusterResourceWhitelist []ClusterResourceRule `json:"clusterResourceWhitelist,omitempty"`
	// clusterResourceBlacklist lists denied cluster-scoped kinds, and wins over the whitelist.
	ClusterResourceBlacklist []ClusterResourceRule `json:"clusterResourceBlacklist,omitempty"`
	// namespaceResourceWhitelist lists the permitted namespaced kinds. Left out it permits all; empty, none.
	// +optional
	NamespaceResourceWhitelist []metav1.GroupKind `json:"namespaceResourceWhitelist,omitzero"`
	// namespaceResourceBlacklist lists denied namespaced kinds, and wins over the whitelist.
	NamespaceResourceBlacklist []metav1.GroupKind `json:"namespaceResourceBlacklist,omitempty"`

	// destinationServiceAccounts name the accounts to impersonate in each destination.
	DestinationServiceAccounts []DestinationServiceAccount `json:"destinationServiceAccounts,omitempty"`
	// orphanedResources reports objects in the destination namespace that belong to no Application.
	OrphanedResources *OrphanedResources `json:"orphanedResources,omitempty"`
	// roles grant access to the project through the API.
	Roles []ProjectRole `json:"roles,omitempty"`
	// syncWindows say when syncs may run.
	SyncWindows []SyncWindow `json:"syncWindows,omitempty"`
	// signatureKeys are the GPG keys that must have signed each commit that is deployed.
	SignatureKeys []SignatureKey `json:"signatureKeys,omitempty"`
	// sourceIntegrity requires signatures per repository, and replaces signatureKeys.
	SourceIntegrity *SourceIntegrity `json:"sourceIntegrity,omitempty"`

	// allowHelmLookup lets Helm's lookup read within the destinations.
	AllowHelmLookup bool `json:"allowHelmLookup,omitempty"`
	// guards are further rules for what is deployed and deleted.
	Guards *ProjectGuards `json:"guards,omitempty"`

	// namespaces are created and kept to the baseline, whatever the other rules say. None is ever deleted.
	// +listType=map
	// +listMapKey=name
	Namespaces []ProjectNamespace `json:"namespaces,omitempty"`
	// baseline is what each of the namespaces gets.
	Baseline *Baseline `json:"baseline,omitempty"`
}

// ClusterResourceRule matches cluster-scoped objects by shell patterns.
type ClusterResourceRule struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// name, if empty, matches any.
	Name string `json:"name,omitempty"`
}

// DestinationServiceAccount names the account for the destinations that its globs match.
type DestinationServiceAccount struct {
	Server    string `json:"server"`
	Namespace string `json:"namespace,omitempty"`
	// defaultServiceAccount is "name" or "namespace:name".
	DefaultServiceAccount string `json:"defaultServiceAccount"`
}

// OrphanedResources tunes the report of objects that belong to no Application.
type OrphanedResources struct {
	// warn adds a condition to the Application.
	Warn   *bool                 `json:"warn,omitempty"`
	Ignore []OrphanedResourceKey `json:"ignore,omitempty"`
}

// OrphanedResourceKey matches objects by globs.
type OrphanedResourceKey struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
}

// ProjectRole is a set of rights in the project.
type ProjectRole struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// policies are lines of policy.csv.
	Policies []string `json:"policies,omitempty"`
	// groups are the login groups that hold the role.
	Groups    []string   `json:"groups,omitempty"`
	JWTTokens []JWTToken `json:"jwtTokens,omitempty"`
}

// JWTToken records a token that was issued for a role. Times are Unix seconds.
type JWTToken struct {
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp,omitempty"`
	ID        string `json:"id,omitempty"`
}

// SyncWindow is a recurring time in which syncs are allowed or denied.
type SyncWindow struct {
	// kind is "allow" or "deny".
	Kind string `json:"kind,omitempty"`
	// schedule is the start, as five cron fields.
	Schedule string `json:"schedule,omitempty"`
	Duration string `json:"duration,omitempty"`
	// timeZone defaults to UTC.
	TimeZone     string   `json:"timeZone,omitempty"`
	Applications []string `json:"applications,omitempty"`
	Namespaces   []string `json:"namespaces,omitempty"`
	Clusters     []string `json:"clusters,omitempty"`
	// andOperator selects by all of applications, namespaces and clusters, instead of any.
	AndOperator bool `json:"andOperator,omitempty"`
	// manualSync lets manual syncs through.
	ManualSync bool `json:"manualSync,omitempty"`
	// syncOverrun lets a sync that has begun go on.
	SyncOverrun bool   `json:"syncOverrun,omitempty"`
	Description string `json:"description,omitempty"`
}

// SignatureKey names a GPG key.
type SignatureKey struct {
	KeyID string `json:"keyID"`
}

// SourceIntegrity holds the signature rules of a project.
type SourceIntegrity struct {
	Git *GitIntegrity `json:"git,omitempty"`
}

// GitIntegrity holds the signature rules for Git repositories.
type GitIntegrity struct {
	Policies []GitIntegrityPolicy `json:"policies"`
}

// GitIntegrityPolicy requires signatures in the repositories that it matches.
type GitIntegrityPolicy struct {
	Repos []GitIntegrityRepo `json:"repos"`
	GPG   *GPGPolicy         `json:"gpg"`
}

// GitIntegrityRepo matches repositories by a glob. One that starts with "!" excludes.
type GitIntegrityRepo struct {
	URL string `json:"url"`
}

// GPGPolicy says what must be signed, and by whom.
type GPGPolicy struct {
	// mode is none, head (the target commit or tag) or strict (its ancestors too).
	Mode string   `json:"mode"`
	Keys []string `json:"keys"`
}

// ProjectGuards are the rules that Hawser adds to Argo CD's.
type ProjectGuards struct {
	// pinnedRevisions are globs of the repositories that may be used only at a full commit id or
	// a digest. One that starts with "!" makes an exception.
	PinnedRevisions []string `json:"pinnedRevisions,omitempty"`
	// imageRegistries are globs of the registries, or paths in them, that images may come from,
	// such as "registry.example.com/shop". Left out it permits all; empty, none.
	// +optional
	ImageRegistries []string `json:"imageRegistries,omitzero"`
	// tolerations are the taints that pods may tolerate, as key[=value][:effect] with globs for the
	// key and the value. Left out it permits all; empty, none.
	// +optional
	Tolerations []string `json:"tolerations,omitzero"`
	// ingressHosts are globs of the hosts that Ingresses, Gateways and routes may claim. "*" stops
	// at a dot, and "**" does not. Left out it permits all; empty, none.
	// +optional
	IngressHosts []string `json:"ingressHosts,omitzero"`
	// environment requires the label "environment" of an Application to equal that of its cluster.
	Environment bool `json:"environment,omitempty"`
	// syncReason requires a manual sync to have an operation.info entry named "reason".
	SyncReason bool `json:"syncReason,omitempty"`
	// prune sets the limits of the deletion guard.
	Prune *PruneGuard `json:"prune,omitempty"`
}

// PruneMode says how much a project may delete unasked.
// +kubebuilder:validation:Enum=Unguarded;Guarded;Confirm;Never
type PruneMode string

// The prune modes, from the loosest.
const (
	// PruneUnguarded turns the deletion guard off, as for previews.
	PruneUnguarded PruneMode = "Unguarded"
	// PruneGuarded holds mass deletions and the loss of data.
	PruneGuarded PruneMode = "Guarded"
	// PruneConfirm holds every prune.
	PruneConfirm PruneMode = "Confirm"
	// PruneNever prunes nothing.
	PruneNever PruneMode = "Never"
)

// PruneGuard sets the limits of the deletion guard.
type PruneGuard struct {
	// mode is Unguarded, Guarded (the default), Confirm or Never.
	Mode PruneMode `json:"mode,omitempty"`
	// maxPercent is the largest share of the objects that may go unasked. It defaults to 50.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxPercent *int32 `json:"maxPercent,omitempty"`
	// minObjects is the number of objects from which maxPercent counts. It defaults to 10.
	// +kubebuilder:validation:Minimum=1
	MinObjects *int32 `json:"minObjects,omitempty"`

	// minWorkloads is the number of workloads whose loss by one commit needs approval, counted over all Applications. It defaults to 10.
	// +kubebuilder:validation:Minimum=1
	MinWorkloads *int32 `json:"minWorkloads,omitempty"`
}

// OpenWindow is a sync window that is in effect now.
type OpenWindow struct {
	// window says where it is defined, such as "spec.syncWindows[0]".
	Window string `json:"window"`
	// kind is "allow" or "deny".
	Kind        string `json:"kind"`
	Description string `json:"description,omitempty"`
	// until is when it ends. It is absent while the window keeps starting again before its end.
	Until *metav1.Time `json:"until,omitempty"`
}

// IsOwn reports whether it is the one at an index of the project's own spec.syncWindows.
func (w OpenWindow) IsOwn(index int) bool {
	return w.Window == fmt.Sprintf("spec.syncWindows[%d]", index)
}

// AppProjectStatus says whether the project is valid.
type AppProjectStatus struct {
	CommonStatus `json:",inline"`

	// openWindows are the sync windows that are in effect now.
	OpenWindows []OpenWindow `json:"openWindows,omitempty"`
}

// AppProject says which sources, destinations and kinds a tenant may use.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=hawser,shortName=appproj;appprojs
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AppProject struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec AppProjectSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status AppProjectStatus `json:"status,omitzero"`
}

// Common returns the status fields that every kind has.
func (p *AppProject) Common() *CommonStatus { return &p.Status.CommonStatus }

// AppProjectList is a list of AppProjects.
// +kubebuilder:object:root=true
type AppProjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AppProject `json:"items"`
}
