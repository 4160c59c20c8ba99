//! The codec of ApplicationClientProtocol, which a ResourceManager serves.

use std::sync::Arc;

use super::connection::{Connection, RpcResult};
use crate::cluster::operations::resource_manager::{
    Api, ApplicationView, FailAttempt, GetApplication, GetAttempts, GetContainers, GetMetrics,
    GetNewApplication, GetNodes, GetQueue, GetQueueAcls, GetResourceProfiles, KillApplication,
    ListApplications, MoveApplication, Peer, Ping, SetPriority,
};
use crate::cluster::operations::service_token::TokenServer;
use crate::protocol::yarn::{
    ApplicationId, ApplicationReport, AttemptId, AttemptReport, ContainerId, ContainerReport,
    KillRequest, KillResponse, ListRequest, Many, Maybe, Metrics, MoveRequest, NewApplication,
    NodeReport, NodesRequest, One, PROTOCOL, Priority, PriorityRequest, QueueAcls, QueueInfo,
    QueueRequest, ResourceType, Submission,
};
use crate::serve::Backend;
use crate::serve::ipc::{Handler, Response, Rpc, methods};

/// One connection to the ResourceManager `peer`.
pub(in crate::serve) struct ResourceManagerHandler {
    pub(in crate::serve) backend: Backend,
    pub(in crate::serve) peer: usize,
}

impl Handler for ResourceManagerHandler {
    async fn handle(&self, rpc: &Rpc) -> Response {
        rpc.expect_protocol(PROTOCOL)?;
        let peer = Peer(self.peer);
        if rpc.method.ends_with("DelegationToken") {
            let server = TokenServer::ResourceManager(peer);
            return Connection::new(&self.backend, rpc, server).handle(rpc).await;
        }
        let connection = Connection::new(&self.backend, rpc, peer);
        methods!(rpc, connection, {
            "getNewApplication" => get_new_application,
            "submitApplication" => submit_application,
            "getApplicationReport" => get_application,
            "forceKillApplication" => kill_application,
            "moveApplicationAcrossQueues" => move_application,
            "updateApplicationPriority" => set_priority,
            "getApplications" => list_applications,
            "getApplicationAttempts" => get_attempts,
            "getApplicationAttemptReport" => get_attempt,
            "failApplicationAttempt" => fail_attempt,
            "getContainers" => get_containers,
            "getContainerReport" => get_container,
            "getClusterMetrics" => get_metrics,
            "getClusterNodes" => get_nodes,
            "getQueueInfo" => get_queue,
            "getQueueUserAcls" => get_queue_acls,
            "getResourceTypeInfo" => get_resource_types,
            "getClusterNodeLabels" | "getNodeToLabels" | "getLabelsToNodes"
            | "getClusterNodeAttributes" | "getAttributesToNodes" | "getNodesToAttributes" => get_labels,
            "getResourceProfiles" | "getResourceProfile" => get_resource_profiles,
        })
    }
}

impl Connection<'_, Peer> {
    async fn get_new_application(&self, (): ()) -> RpcResult<NewApplication> {
        let reply = self.dispatch(GetNewApplication {}).await?;
        Ok(NewApplication { id: reply.id.into(), max_capability: reply.max_allocation.into() })
    }

    async fn submit_application(&self, One(submission): One<Submission>) -> RpcResult<()> {
        let context = Arc::new(submission.into_context()?);
        self.backend.submit(self.server.0, &self.caller, &context).await.into()
    }

    async fn get_application(
        &self,
        One(id): One<ApplicationId>,
    ) -> RpcResult<One<ApplicationReport>> {
        Ok(One(self.encode_application(&self.dispatch(GetApplication { id: id.into() }).await?)))
    }

    async fn kill_application(&self, request: KillRequest) -> RpcResult<KillResponse> {
        let (id, diagnostics) = (request.id.into(), request.diagnostics.into());
        let status = self.dispatch(KillApplication { id, diagnostics, api: Api::Rpc }).await?;
        Ok(KillResponse { completed: status.is_complete() })
    }

    async fn move_application(&self, request: MoveRequest) -> RpcResult<()> {
        let (id, queue) = (request.id.into(), request.queue.into());
        self.dispatch(MoveApplication { id, queue, api: Api::Rpc }).await.map(drop)
    }

    async fn set_priority(&self, request: PriorityRequest) -> RpcResult<One<Priority>> {
        let request = SetPriority { id: request.id.into(), priority: request.priority.value };
        Ok(One(Priority { value: self.dispatch(request).await? }))
    }

    async fn list_applications(&self, request: ListRequest) -> RpcResult<Many<ApplicationReport>> {
        let filter = request.into_filter(&self.caller.caller.user);
        let applications = self.dispatch(ListApplications { filter }).await?;
        self.backend.advance_after_poll();
        Ok(applications.iter().map(|it| self.encode_application(it)).collect())
    }

    fn encode_application(&self, application: &ApplicationView) -> ApplicationReport {
        ApplicationReport::new(&application.details, self.backend.addresses().master)
    }

    async fn get_attempts(&self, One(id): One<ApplicationId>) -> RpcResult<Many<AttemptReport>> {
        self.list_attempts(GetAttempts { id: id.into(), number: None }).await.map(Many)
    }

    async fn get_attempt(&self, One(id): One<AttemptId>) -> RpcResult<Maybe<AttemptReport>> {
        let (id, number) = id.into_parts();
        Ok(Maybe(self.list_attempts(GetAttempts { id, number: Some(number) }).await?.pop()))
    }

    async fn list_attempts(&self, request: GetAttempts) -> RpcResult<Vec<AttemptReport>> {
        let (list, master) = (self.dispatch(request).await?, self.backend.addresses().master);
        Ok(list.items.iter().map(|it| AttemptReport::new(&list.application, it, master)).collect())
    }

    async fn fail_attempt(&self, One(id): One<AttemptId>) -> RpcResult<()> {
        let (id, number) = id.into_parts();
        self.dispatch(FailAttempt { id, number }).await
    }

    async fn get_containers(&self, One(id): One<AttemptId>) -> RpcResult<Many<ContainerReport>> {
        self.list_containers(id, None).await.map(Many)
    }

    async fn get_container(&self, One(id): One<ContainerId>) -> RpcResult<Maybe<ContainerReport>> {
        Ok(Maybe(self.list_containers(id.attempt, Some(id.number.cast_unsigned())).await?.pop()))
    }

    async fn list_containers(
        &self,
        attempt: AttemptId,
        number: Option<u64>,
    ) -> RpcResult<Vec<ContainerReport>> {
        let (id, attempt) = attempt.into_parts();
        let list = self.dispatch(GetContainers { id, attempt, number }).await?;
        let encode = |it| ContainerReport::new(&list.application, attempt, it);
        Ok(list.items.iter().map(encode).collect())
    }

    async fn get_metrics(&self, (): ()) -> RpcResult<One<Metrics>> {
        Ok(One(self.dispatch(GetMetrics {}).await?.into()))
    }

    async fn get_nodes(&self, request: NodesRequest) -> RpcResult<Many<NodeReport>> {
        let nodes = self.dispatch(GetNodes {}).await?.into_iter().map(NodeReport::from);
        let states = request.states;
        Ok(nodes.filter(|node| states.is_empty() || states.contains(&node.state)).collect())
    }

    async fn get_queue(&self, request: QueueRequest) -> RpcResult<Maybe<QueueInfo>> {
        let QueueRequest { name, with_applications, with_children, recursive } = request;
        let depth = if with_children && recursive { usize::MAX } else { with_children.into() };
        let reply = self.dispatch(GetQueue { name: name.into(), with_applications }).await?;
        Ok(Maybe(reply.map(|view| {
            let applications = view.applications.iter().map(|it| self.encode_application(it));
            QueueInfo {
                applications: applications.collect(),
                ..QueueInfo::new(&view, &view.queue, view.parent.as_ref(), depth)
            }
        })))
    }

    async fn get_queue_acls(&self, (): ()) -> RpcResult<Many<QueueAcls>> {
        Ok(self.dispatch(GetQueueAcls {}).await?.into_iter().map(Into::into).collect())
    }

    async fn get_resource_types(&self, (): ()) -> RpcResult<Many<ResourceType>> {
        self.dispatch(Ping {}).await.map(|()| ResourceType::list_all().collect())
    }

    /// No node has labels or attributes, so the response is empty.
    async fn get_labels(&self, (): ()) -> RpcResult<()> {
        self.dispatch(Ping {}).await
    }

    async fn get_resource_profiles(&self, (): ()) -> RpcResult<()> {
        self.dispatch(GetResourceProfiles {}).await
    }
}
