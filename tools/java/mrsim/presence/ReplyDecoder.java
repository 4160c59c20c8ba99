package mrsim.presence;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import mrsim.presence.RecordingSocketFactory.RecordingSocket;
import org.apache.hadoop.hdfs.protocol.proto.ClientDatanodeProtocolProtos.ClientDatanodeProtocolService;
import org.apache.hadoop.hdfs.protocol.proto.ClientNamenodeProtocolProtos.ClientNamenodeProtocol;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.BlockOpResponseProto;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.PacketHeaderProto;
import org.apache.hadoop.hdfs.protocol.proto.DataTransferProtos.PipelineAckProto;
import org.apache.hadoop.ipc.Server.AuthProtocol;
import org.apache.hadoop.ipc.protobuf.ProtobufRpcEngine2Protos.RequestHeaderProto;
import org.apache.hadoop.ipc.protobuf.RpcHeaderProtos.RpcRequestHeaderProto;
import org.apache.hadoop.ipc.protobuf.RpcHeaderProtos.RpcResponseHeaderProto;
import org.apache.hadoop.ipc.protobuf.RpcHeaderProtos.RpcResponseHeaderProto.RpcStatusProto;
import org.apache.hadoop.ipc.protobuf.RpcHeaderProtos.RpcSaslProto;
import org.apache.hadoop.thirdparty.protobuf.ByteString;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.Descriptor;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.ServiceDescriptor;
import org.apache.hadoop.thirdparty.protobuf.DynamicMessage;
import org.apache.hadoop.thirdparty.protobuf.Message;
import org.apache.hadoop.yarn.proto.ApplicationClientProtocol.ApplicationClientProtocolService;
import org.apache.hadoop.yarn.proto.MRClientProtocol.MRClientProtocolService;

/**
 * Decodes the protobuf replies on one recorded connection, and logs those that belong to a step.
 */
final class ReplyDecoder {
  private static final List<ServiceDescriptor> SERVICES =
      List.of(
          ClientNamenodeProtocol.getDescriptor(),
          ClientDatanodeProtocolService.getDescriptor(),
          ApplicationClientProtocolService.getDescriptor(),
          MRClientProtocolService.getDescriptor());
  private static final int IPC_PREAMBLE_BYTES = 7;
  private static final byte OP_WRITE_BLOCK = 80;
  private static final byte OP_READ_BLOCK = 81;

  private final RecordingSocket socket;
  private final byte[] sent;
  private final int receivedBytes;
  private final DataInputStream replies;

  ReplyDecoder(RecordingSocket socket) {
    this.socket = socket;
    byte[] received = socket.received.toByteArray();
    receivedBytes = received.length;
    replies = new DataInputStream(new ByteArrayInputStream(received));
    sent = socket.sent.toByteArray();
  }

  void decode() throws IOException {
    if (receivedBytes == 0) {
      return;
    }
    if (new String(sent, 0, 4, US_ASCII).equals("hrpc")) {
      decodeIpc();
    } else {
      // A DataTransfer request starts with a 2-byte version and the operation code.
      decodeDataTransfer(sent[2]);
    }
  }

  private void decodeIpc() throws IOException {
    Map<Integer, String> methodByCallId = readMethodNames();
    while (replies.available() > 0) {
      String step = getCurrentStep();
      var frame = new ByteArrayInputStream(replies.readNBytes(replies.readInt()));
      var header = RpcResponseHeaderProto.parseDelimitedFrom(frame);
      if (header.getCallId() == AuthProtocol.SASL.callId) {
        log(step, "SASL header", header);
        log(step, "SASL", RpcSaslProto.parseDelimitedFrom(frame));
        continue;
      }
      String method = methodByCallId.get(header.getCallId());
      // The client's lease renewer also sends this call, from a timer.
      if (method.equals("renewLease") && !step.contains("lease renewal")) {
        continue;
      }
      log(step, method + " header", header);
      if (header.getStatus() == RpcStatusProto.SUCCESS) {
        log(step, method, readDelimited(findReplyType(method), frame));
      }
    }
  }

  private Map<Integer, String> readMethodNames() throws IOException {
    var requests = new DataInputStream(new ByteArrayInputStream(sent));
    requests.skipNBytes(IPC_PREAMBLE_BYTES);
    Map<Integer, String> methodByCallId = new HashMap<>();
    while (requests.available() > 0) {
      var frame = new ByteArrayInputStream(requests.readNBytes(requests.readInt()));
      int callId = RpcRequestHeaderProto.parseDelimitedFrom(frame).getCallId();
      // Negative ids mark the connection context, SASL messages and pings.
      if (callId >= 0) {
        methodByCallId.put(callId, RequestHeaderProto.parseDelimitedFrom(frame).getMethodName());
      }
    }
    return methodByCallId;
  }

  private void decodeDataTransfer(byte operation) throws IOException {
    String name = "DataTransfer op " + operation;
    log(getCurrentStep(), name, BlockOpResponseProto.parseDelimitedFrom(replies));
    while (operation == OP_WRITE_BLOCK && replies.available() > 0) {
      log(getCurrentStep(), name + " ack", PipelineAckProto.parseDelimitedFrom(replies));
    }
    while (operation == OP_READ_BLOCK && replies.available() > 0) {
      String step = getCurrentStep();
      // The payload length counts its own 4 bytes.
      int payloadBytes = replies.readInt() - Integer.BYTES;
      log(
          step,
          name + " packet",
          PacketHeaderProto.parseFrom(replies.readNBytes(replies.readShort())));
      replies.skipBytes(payloadBytes);
    }
  }

  /** Returns the step during which the next unread byte was received. */
  private String getCurrentStep() throws IOException {
    return socket.stepByReceivedOffset.floorEntry(receivedBytes - replies.available()).getValue();
  }

  private static Descriptor findReplyType(String method) {
    return SERVICES.stream()
        .map(service -> service.findMethodByName(method))
        .filter(Objects::nonNull)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("no service has the method " + method))
        .getOutputType();
  }

  /** Tolerates missing required fields, so that the comparison can name them. */
  private static Message readDelimited(Descriptor type, InputStream in) throws IOException {
    DynamicMessage.Builder builder = DynamicMessage.newBuilder(type);
    builder.mergeDelimitedFrom(in);
    return builder.buildPartial();
  }

  private static void log(String step, String name, Message reply) {
    if (!step.isEmpty()) {
      ReplyLog.add(step, name, convertValue(reply));
    }
  }

  /** A message becomes a map of the fields that are set, with its type name under "@type". */
  private static Object convertValue(Object value) {
    return switch (value) {
      case Message message -> {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("@type", message.getDescriptorForType().getName());
        message
            .getAllFields()
            .forEach((field, it) -> fields.put(field.getName(), convertValue(it)));
        yield fields;
      }
      case List<?> items -> items.stream().map(ReplyDecoder::convertValue).toList();
      case ByteString bytes -> "hex:" + HexFormat.of().formatHex(bytes.toByteArray());
      case Number _, Boolean _ -> value;
      default -> value.toString();
    };
  }
}
