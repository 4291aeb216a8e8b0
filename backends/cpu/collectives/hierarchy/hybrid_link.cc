#include "xla_like/backends/cpu/collectives/hierarchy/hybrid_link.h"

#include <utility>
#include <vector>

namespace xla_like::hierarchy {
namespace {

using network::Channel;
using network::Link;

class HybridLink final : public Link {
 public:
  HybridLink(std::unique_ptr<HostPort> port, std::span<const int> neighbours,
             std::unique_ptr<Link> network, int num_peers)
      : network_(std::move(network)), port_(std::move(port)), local_(num_peers, -1) {
    for (int i = 0; i < neighbours.size(); ++i) local_[neighbours[i]] = i;
  }

  int64_t frame_bytes() const override { return network_->frame_bytes(); }

  std::byte* Reserve(int peer, Channel channel) override {
    if (IsFar(peer)) return network_->Reserve(peer, channel);
    std::byte* frame = port_->Reserve(local_[peer], channel);
    if (frame == nullptr) WaitForHost();
    return frame;
  }
  void Send(int peer, Channel channel, int64_t bytes) override {
    IsFar(peer) ? UseNetwork().Send(peer, channel, bytes)
                : port_->Send(local_[peer], channel, bytes);
  }
  std::span<const std::byte> Peek(int peer, Channel channel) override {
    if (IsFar(peer)) return network_->Peek(peer, channel);
    const std::span<const std::byte> frame = port_->Peek(local_[peer], channel);
    if (frame.empty()) WaitForHost();
    return frame;
  }
  void Release(int peer, Channel channel) override {
    IsFar(peer) ? UseNetwork().Release(peer, channel) : port_->Release(local_[peer], channel);
  }
  std::span<const std::byte> Glance(int peer, Channel channel) override {
    return IsFar(peer) ? network_->Glance(peer, channel) : port_->Glance(local_[peer], channel);
  }

  bool MovesDirectly(int peer) const override {
    return IsFar(peer) && network_->MovesDirectly(peer);
  }
  std::span<const std::byte> PeekHead(int peer, Channel channel) override {
    return IsFar(peer) ? network_->PeekHead(peer, channel) : Peek(peer, channel);
  }
  bool ReceiveInto(int peer, Channel channel, int64_t offset, std::byte* to) override {
    return IsFar(peer) ? network_->ReceiveInto(peer, channel, offset, to)
                       : Link::ReceiveInto(peer, channel, offset, to);
  }
  void SendFrom(int peer, Channel channel, int64_t bytes,
                std::span<const std::byte> tail) override {
    IsFar(peer) ? UseNetwork().SendFrom(peer, channel, bytes, tail)
                : Link::SendFrom(peer, channel, bytes, tail);
  }

  void Rest() override {
    network_used_ = false;
    network_->Rest();
  }

  bool HasLeft(int peer) const override {
    return IsFar(peer) ? network_->HasLeft(peer) : port_->HasLeft(local_[peer]);
  }

  absl::Status failure() const override {
    if (failure_.ok()) failure_ = network_->failure();
    if (failure_.ok()) failure_ = port_->failure();
    return failure_;
  }
  void Fail(const absl::Status& error) override {
    port_->Fail(error);
    network_->Fail(error);
  }
  Heartbeats* heartbeats() override { return network_->heartbeats(); }

  WaitPolicy wait_policy() const override { return network_->wait_policy(); }
  uint32_t TakeSleepTicket() override {
    port_->StartListening();
    return network_->TakeSleepTicket();
  }
  void Sleep(uint32_t ticket, std::chrono::nanoseconds limit) override {
    network_->Sleep(ticket, limit);
    // The ring may have been meant for another thread, which is about to sleep.
    if (port_->SilenceBell()) network_->Wake();
  }
  void ReturnSleepTicket() override {
    network_->ReturnSleepTicket();
    port_->StopListening();
  }
  void Wake() override { network_->Wake(); }

 private:
  bool IsFar(int peer) const { return local_[peer] < 0; }
  Link& UseNetwork() {
    network_used_ = true;
    return *network_;
  }
  // A rank that waits for its own host does not drive the network, so it rests that, once.
  void WaitForHost() {
    if (network_used_) Rest();
  }

  // The port goes first, as leaving the network takes a round trip.
  const std::unique_ptr<Link> network_;
  const std::unique_ptr<HostPort> port_;
  std::vector<int> local_;  // By peer, its number in the port, or -1.
  bool network_used_ = false;
  mutable absl::Status failure_;
};

}  // namespace

std::unique_ptr<Link> MakeHybridLink(std::unique_ptr<HostPort> port,
                                     std::span<const int> neighbours, std::unique_ptr<Link> network,
                                     int num_peers) {
  return std::make_unique<HybridLink>(std::move(port), neighbours, std::move(network), num_peers);
}

}  // namespace xla_like::hierarchy
