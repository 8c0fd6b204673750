package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// SyncStatusCode says whether the cluster equals the manifests.
type SyncStatusCode string

// The results of a comparison.
const (
	Synced      SyncStatusCode = "Synced"
	OutOfSync   SyncStatusCode = "OutOfSync"
	SyncUnknown SyncStatusCode = "Unknown"
)

// HealthStatusCode says whether an object works.
type HealthStatusCode string

// The health states, from best to worst.
const (
	HealthHealthy     HealthStatusCode = "Healthy"
	HealthSuspended   HealthStatusCode = "Suspended"
	HealthProgressing HealthStatusCode = "Progressing"
	HealthMissing     HealthStatusCode = "Missing"
	HealthDegraded    HealthStatusCode = "Degraded"
	HealthUnknown     HealthStatusCode = "Unknown"
)

// HealthStatus is the health of one object, or the worst of many.
type HealthStatus struct {
	Status             HealthStatusCode `json:"status,omitempty"`
	Message            string           `json:"message,omitempty"`
	LastTransitionTime *metav1.Time     `json:"lastTransitionTime,omitempty"`
}

// ResourceStatus is the state of one object.
type ResourceStatus struct {
	ObjectReference `json:",inline"`

	Status SyncStatusCode `json:"status,omitempty"`
	// message says which fields differ, or why the object is not applied or pruned.
	Message                      string        `json:"message,omitempty"`
	Health                       *HealthStatus `json:"health,omitempty"`
	Hook                         bool          `json:"hook,omitempty"`
	SyncWave                     int64         `json:"syncWave,omitempty"`
	RequiresPruning              bool          `json:"requiresPruning,omitempty"`
	RequiresDeletionConfirmation bool          `json:"requiresDeletionConfirmation,omitempty"`
}

// ApplicationSummary gathers facts from the deployed objects.
type ApplicationSummary struct {
	Images       []string `json:"images,omitempty"`
	ExternalURLs []string `json:"externalURLs,omitempty"`
	IsAppOfApps  bool     `json:"isAppOfApps,omitempty"`
}

// SyncStatus holds the inventory, the operation and the last comparison.
type SyncStatus struct {
	CommonStatus `json:",inline"`

	// sync is Synced, OutOfSync or Unknown.
	Sync SyncStatusCode `json:"sync,omitempty"`
	// +optional
	Health HealthStatus `json:"health,omitzero"`
	// comparedDigest is the Render's manifestDigest that this status answers.
	ComparedDigest string `json:"comparedDigest,omitempty"`

	// resources lists the objects. A long list is cut, problems first.
	Resources []ResourceStatus `json:"resources,omitempty"`
	// resourceCount is the length of resources before it was cut.
	ResourceCount int32 `json:"resourceCount,omitempty"`
	// +optional
	Summary ApplicationSummary `json:"summary,omitzero"`

	// usedSecrets is true once a render has read an encrypted file or a Secret, whose values live objects may still hold.
	UsedSecrets bool `json:"usedSecrets,omitempty"`

	// orphans lists the first objects in the destination namespace that no Sync owns, if the project asks for that.
	Orphans []ObjectReference `json:"orphans,omitempty"`

	// inventory holds every object that this Sync applied or is about to.
	Inventory *Inventory `json:"inventory,omitempty"`
	// claim tells the other shards what this Sync wants. It is absent unless the manager is sharded.
	Claim *Claim `json:"claim,omitempty"`
	// spentLeaveChoice is a value of hawser.dev/leave-cluster that stood while nothing was asked. It decides nothing.
	SpentLeaveChoice string `json:"spentLeaveChoice,omitempty"`
	// objectsBefore is the number of objects when one last left the manifests, which the deletion guard counts from.
	ObjectsBefore int32 `json:"objectsBefore,omitempty"`
	// heldDeletions is present while deletions wait for approval.
	HeldDeletions *HeldDeletions `json:"heldDeletions,omitempty"`
	// deferredPrunes lists the objects whose prune waits until no workload uses them.
	DeferredPrunes []DeferredPrune `json:"deferredPrunes,omitempty"`

	// operation is the running operation, or the last one.
	Operation *OperationStatus `json:"operation,omitempty"`
	// lastHandledOperation is the id of the last spec.operation that was started.
	LastHandledOperation string `json:"lastHandledOperation,omitempty"`
	// lastAttempt is what the last whole sync aimed at, which automation does not repeat.
	LastAttempt *SyncAttempt `json:"lastAttempt,omitempty"`
	// deployedDigest is the manifestDigest that was last deployed in full.
	DeployedDigest string `json:"deployedDigest,omitempty"`
	// history lists whole syncs that succeeded, oldest first.
	History []SyncHistory `json:"history,omitempty"`
	// rollback is present while another recipe stands in for the Render's.
	Rollback *Rollback `json:"rollback,omitempty"`
	// repairs lists objects that self-heal repaired lately.
	Repairs []Repair `json:"repairs,omitempty"`

	// lastHandledRotation is the last time in the hawser.dev/rotate annotation that was acted on.
	LastHandledRotation *metav1.Time `json:"lastHandledRotation,omitempty"`
	// lastHandledRefresh is the last value of the hawser.dev/refresh annotation that was acted on.
	LastHandledRefresh string `json:"lastHandledRefresh,omitempty"`
}

// Inventory lists the objects of a Sync in one cluster.
// +structType=atomic
type Inventory struct {
	// server is the cluster that holds the objects.
	Server string `json:"server"`
	// name is the registration through which they were applied.
	Name string `json:"name,omitempty"`
	// namespace is the destination's, as the project last permitted it.
	Namespace string           `json:"namespace,omitempty"`
	Groups    []InventoryGroup `json:"groups,omitempty"`
}

// Claim is what a Sync wants, whether or not it has applied it.
// +structType=atomic
type Claim struct {
	// seen is the Render's manifestDigest that the claim answers.
	Seen string `json:"seen,omitempty"`
	// server is the cluster in which the objects are wanted.
	Server string `json:"server,omitempty"`
	// objects holds eight bytes of a digest of each object's group, kind, namespace and name.
	Objects []byte `json:"objects,omitempty"`
	// namespaces are those that the objects are in.
	Namespaces []string `json:"namespaces,omitempty"`
	// partial is true if the Sync could not read all of its manifests, and so may want more.
	Partial bool `json:"partial,omitempty"`

	// deleting is true once the Sync has noticed its deletion.
	Deleting bool `json:"deleting,omitempty"`

	// pending lists the first Applications and ApplicationSets that the Sync has yet to create or update.
	Pending []PendingChild `json:"pending,omitempty"`

	// removed lists the workloads that the Sync has deployed and no longer wants.
	Removed []RemovedWorkloads `json:"removed,omitempty"`
}

// PendingChild says where an Application or ApplicationSet in a parent's manifests is going to deploy from and to.
type PendingChild struct {
	// name is namespace/name.
	Name string `json:"name"`

	Project string `json:"project,omitempty"`

	// +optional
	Destination ApplicationDestination `json:"destination,omitzero"`

	Sources []PendingSource `json:"sources,omitempty"`
}

// PendingSource is one source of a PendingChild.
type PendingSource struct {
	URL      string `json:"url,omitempty"`
	Revision string `json:"revision,omitempty"`
	Path     string `json:"path,omitempty"`

	// recurse is true if subfolders are read too.
	Recurse bool `json:"recurse,omitempty"`

	// templated is true if the options name a tool, so that the files need not spell out the objects.
	Templated bool `json:"templated,omitempty"`
}

// RemovedWorkloads lists the workloads that one change took out of a Sync's manifests.
type RemovedWorkloads struct {
	// revisions made the change. For a cascade, this names what deleted the Sync.
	Revisions []string `json:"revisions,omitempty"`

	// pendingIn holds a digest of each of the Sync's repositories while an automated prune of the workloads is still to come.
	PendingIn []string `json:"pendingIn,omitempty"`

	// objects has the form of the claim's.
	Objects []byte `json:"objects,omitempty"`
}

// HoldReason says why the deletion of an object needs approval.
type HoldReason string

// The reasons to hold a deletion.
const (
	// HoldConfirm follows Prune=confirm, Delete=confirm or the project's prune mode.
	HoldConfirm HoldReason = "Confirm"
	// HoldMassDeletion is the loss of too large a share of the objects.
	HoldMassDeletion HoldReason = "MassDeletion"
	// HoldEmpty is an automated prune of every object without allowEmpty.
	HoldEmpty HoldReason = "Empty"
	// HoldData is a volume, an object that owns one, or a Namespace or CRD whose contents would go with it.
	HoldData HoldReason = "Data"
	// HoldUnproven is an object that carries the owner mark but that this Sync did not apply.
	HoldUnproven HoldReason = "Unproven"
	// HoldManyWorkloads is a change that removes too many workloads, over all Applications.
	HoldManyWorkloads HoldReason = "ManyWorkloads"
	// HoldBrokenRender is an object that may have moved to an Application that is broken, or that is
	// still to be created.
	HoldBrokenRender HoldReason = "BrokenRender"
)

// InventoryGroup lists the objects that agree in all of its other fields.
type InventoryGroup struct {
	Group string `json:"group,omitempty"`
	// version is a hint for reading the objects, and no part of their identity.
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	// hook is true for hooks, which are never pruned.
	Hook bool `json:"hook,omitempty"`
	// recovered is true for objects that were found by their owner mark alone.
	Recovered bool `json:"recovered,omitempty"`
	// hold is set on objects whose deletion was shown for approval.
	Hold HoldReason `json:"hold,omitempty"`
	// lastSynced is set on objects that left the manifests. It is the start of the last sync that held them.
	LastSynced *metav1.Time `json:"lastSynced,omitempty"`

	// removedIn names the revisions at which they left, separated by commas.
	RemovedIn string `json:"removedIn,omitempty"`

	// objects maps each name to "UID.STATE.EDITS": the start of the object's UID, a digest of its
	// manifest and live fields when they last agreed, and digests of the hand edits that only a
	// manual sync removes. The value is empty before the first apply.
	Objects map[string]string `json:"objects"`
}

// HeldDeletions describes the list of deletions that waits for approval.
type HeldDeletions struct {
	// since is when the list last grew. An approval must not be older.
	Since metav1.Time `json:"since"`
	Count int32       `json:"count"`
	// spentApproval is the approval that stood when the list last grew. It releases nothing.
	SpentApproval string `json:"spentApproval,omitempty"`
	// brokenRenders names, as namespace/name, the Applications and ApplicationSets to which held objects may have moved.
	BrokenRenders []string `json:"brokenRenders,omitempty"`
	// dependents maps a held object to the volumes, custom objects and others' workloads that would be deleted with it.
	Dependents map[string]HeldDependents `json:"dependents,omitempty"`
	// recreations lists the held objects that the running operation must delete in order to create them again.
	Recreations []ObjectReference `json:"recreations,omitempty"`
}

// OperationKind says why an operation runs.
type OperationKind string

// The kinds of operation.
const (
	// OperationManual was asked for in spec.operation.
	OperationManual OperationKind = "Manual"
	// OperationAutomated deploys new manifests.
	OperationAutomated OperationKind = "Automated"
	// OperationRepair applies drifted objects and prunes released ones, with no hooks.
	OperationRepair OperationKind = "Repair"
	// OperationDeletion is the cascade of a deleted Sync.
	OperationDeletion OperationKind = "Deletion"
)

// OperationStatus is all that is needed to resume an operation.
// +structType=atomic
type OperationStatus struct {
	OperationProgress `json:",inline"`

	// number counts the operations of this Sync from 1.
	Number int64         `json:"number"`
	Kind   OperationKind `json:"kind"`

	// recipe rebuilds the manifests that the operation deploys.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Recipe *Recipe `json:"recipe,omitempty"`
	// destination is where they go, whatever the spec says meanwhile.
	// +optional
	Destination ApplicationDestination `json:"destination,omitzero"`
	// manifestDigest covers the manifests, less their volatile fields.
	ManifestDigest string `json:"manifestDigest,omitempty"`
	// exactDigest covers the volatile fields too. If a rebuild changes it, the operation starts again.
	ExactDigest string `json:"exactDigest,omitempty"`
	// policyDigest covers the parts of the spec that decide what is written.
	PolicyDigest string `json:"policyDigest,omitempty"`
	// install is true when nothing was deployed before, which chooses between Helm's hooks.
	Install bool `json:"install,omitempty"`

	// attempt counts the times that the operation went back to its first step.
	Attempt int64 `json:"attempt,omitempty"`
	// step is the first step that is not finished.
	Step *OperationStep `json:"step,omitempty"`
	// pruneWaves are the waves of the objects to prune, which are mirrored onto each other.
	PruneWaves []int64 `json:"pruneWaves,omitempty"`
	// hooks are the hooks that this attempt created.
	Hooks []HookRun `json:"hooks,omitempty"`
	// results say what became of the other objects. A long list is cut, problems first.
	Results []ResourceResult `json:"results,omitempty"`
	// failure is why the last attempt failed.
	Failure string `json:"failure,omitempty"`
	// retryAt is when the next attempt starts.
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
}

// OperationStep is one wave of one phase.
type OperationStep struct {
	Phase SyncPhase `json:"phase"`
	Wave  int64     `json:"wave"`
	// applied is true once the wave's objects are written, and only waiting is left.
	Applied bool `json:"applied,omitempty"`
}

// HookRun is one run of one hook.
type HookRun struct {
	ObjectReference `json:",inline"`

	SyncPhase SyncPhase      `json:"syncPhase"`
	Wave      int64          `json:"wave,omitempty"`
	UID       types.UID      `json:"uid,omitempty"`
	Phase     OperationPhase `json:"phase"`
	Message   string         `json:"message,omitempty"`
}

// SyncAttempt is what a whole sync aimed at, and how it ended.
// +structType=atomic
type SyncAttempt struct {
	ManifestDigest string   `json:"manifestDigest"`
	HookDigest     string   `json:"hookDigest,omitempty"`
	PolicyDigest   string   `json:"policyDigest,omitempty"`
	Revisions      []string `json:"revisions,omitempty"`
	// failure is why it failed, if it did.
	Failure string `json:"failure,omitempty"`
	// unfinished is true while it runs, and stays so if newer inputs supersede it.
	Unfinished bool `json:"unfinished,omitempty"`
	// install is true if nothing was deployed before it.
	Install bool `json:"install,omitempty"`
	// generatedDigest covers the values that the charts generated for Secrets, and what they looked up of their own objects.
	GeneratedDigest string `json:"generatedDigest,omitempty"`
	// rotation is the time of the request for which it replaces those values, if it does.
	Rotation string `json:"rotation,omitempty"`
	// renewsVolatile is true if it writes the volatile fields anew.
	RenewsVolatile bool `json:"renewsVolatile,omitempty"`
	// deleteHooks is true if the manifests hold PreDelete or PostDelete hooks.
	DeleteHooks bool `json:"deleteHooks,omitempty"`
	// namespaceMetadata is the managedNamespaceMetadata that it applied.
	NamespaceMetadata *ManagedNamespaceMetadata `json:"namespaceMetadata,omitempty"`
}

// SyncHistory is one whole sync that succeeded.
type SyncHistory struct {
	Deployment `json:",inline"`

	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Recipe         Recipe `json:"recipe"`
	ManifestDigest string `json:"manifestDigest"`
}

// Rollback keeps a recipe deployed that is not the Render's.
// +structType=atomic
type Rollback struct {
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Recipe Recipe `json:"recipe"`
	// from is the Render's manifestDigest that was left. The rollback ends when that changes.
	From string `json:"from"`
	// note says which inputs from the cluster have changed since the recipe first ran.
	Note string `json:"note,omitempty"`
}

// Repair counts the repairs in a row of one object.
type Repair struct {
	ObjectReference `json:",inline"`

	Count  int32       `json:"count"`
	LastAt metav1.Time `json:"lastAt"`
	// cause names the other writer and its fields.
	Cause string `json:"cause,omitempty"`
}
